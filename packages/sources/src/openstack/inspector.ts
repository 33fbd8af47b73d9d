import { groupBy, unique } from '@stallwatch/core';
import { Prober, STANDS_STILL, type Look, type Probe } from '../probes.ts';
import { admits } from '../readingBuilder.ts';
import type { ClientContext } from '../source.ts';
import { instant } from '../wire.ts';
import type { Config } from './config.ts';
import { demandOf, keyOf, type Demand } from './demand.ts';
import { hasConsole } from './diagnosis.ts';
import { blameIn, volumesOf } from './faults.ts';
import { failedAt, lookAfter, lookKey, looksByDemand, mayBeUnplaced } from './looks.ts';
import { isBusy, type Nova, type NovaServer } from './nova.ts';
import { KINDS, type Probes } from './probeKinds.ts';
import {
  readConsole,
  readFlavors,
  readLastAction,
  readLimits,
  readPorts,
  readVolume,
} from './probeRequests.ts';
import { namesOf } from './schema.ts';
import { Survey } from './survey.ts';

/** Chooses what to look at more closely, and asks. */
export class Inspector {
  readonly #prober: Prober<typeof KINDS>;
  /** By `stateKey` and Nova's clock. A delete that is repeated moves `updated`, so the first time is kept. */
  #busySince = new Map<string, number>();
  /** By `lookKey`, newest first. */
  #looks = new Map<string, Demand>();
  #troubled: NovaServer[] = [];
  /** The servers that are up, and whose orchestrator has long been waiting for its agent. */
  awaited = new Set<string>();

  constructor(
    private readonly nova: Nova,
    private readonly config: Config,
    private readonly context: Pick<ClientContext, 'peers' | 'focus' | 'purpose'>,
  ) {
    this.#prober = new Prober(KINDS, context.purpose);
  }

  /** Call it before `read`. It tells whether a build has newly found no host. */
  choose(all: NovaServer[]): boolean {
    const servers = all.filter((one) => admits(this.config, namesOf(one)));
    const names = new Set([
      ...(this.context.focus?.names ?? []),
      ...(this.context.focus?.ids ?? []),
    ]);
    const rank = ({ id, name }: NovaServer): number =>
      Number(names.has(id) || names.has(name ?? ''));
    const claimed = new Set(this.context.peers.awaitedInstanceIds?.());
    const isAwaited = (one: NovaServer): boolean => one.status === 'ACTIVE' && claimed.has(one.id);
    const still = this.#standingStill(
      servers.filter((one) => one.status !== 'ERROR' && (isBusy(one) || isAwaited(one))),
    );
    this.awaited = new Set(still.filter((one) => !isBusy(one)).map(({ id }) => id));
    const broken = servers.filter(
      (one) => one.status === 'ERROR' || (!this.awaited.has(one.id) && hasConsole(one, false)),
    );
    const troubled = [...broken, ...still]
      .map((one) => ({ one, rank: rank(one), at: instant(one.updated) ?? 0 }))
      .sort((a, b) => b.rank - a.rank || b.at - a.at)
      .map(({ one }) => one);
    this.#troubled = troubled.filter((one) => !mayBeUnplaced(one));
    const known = this.#looks;
    this.#looks = looksFor(troubled.filter(mayBeUnplaced), [...known.keys()]);
    return [...this.#looks.keys()].some((key) => !known.has(key));
  }

  read(signal: AbortSignal): Promise<Probes> {
    return this.#prober.round(signal, async (look) => {
      await this.#lookAtHosts(look);
      // `wait` asks only about servers.
      if (!this.context.focus) await this.#lookAtQuota(look);
      await this.#lookAtServers(look);
    });
  }

  unseen(): string[] {
    return this.#prober.unseen();
  }

  #standingStill(busy: NovaServer[]): NovaServer[] {
    const now = this.nova.now ?? Date.now();
    const began = (one: NovaServer): number =>
      this.#busySince.get(stateKey(one)) ??
      Math.min(now, instant(one.status === 'BUILD' ? one.created : one.updated) ?? now);
    this.#busySince = new Map(busy.map((one) => [stateKey(one), began(one)]));
    return busy.filter((one) => now - began(one) >= STANDS_STILL);
  }

  async #lookAtHosts(look: Look<typeof KINDS>): Promise<void> {
    const survey = new Survey(this.nova);
    const probes = [...this.#looks].map(([key, demand]): Probe => ({
      key,
      read: async (signal) => ({
        verdict: await survey.verdictOn(demand, signal),
        at: this.nova.now,
      }),
    }));
    await look('hosts', probes);
  }

  async #lookAtQuota(look: Look<typeof KINDS>): Promise<void> {
    const key = this.nova.project?.id ?? '';
    const { nova } = this;
    const limits = (await look('limits', [{ key, read: (signal) => readLimits(nova, signal) }]))[
      key
    ];
    if (!limits || (limits.maxTotalCores < 0 && limits.maxTotalRAMSize < 0)) return;
    await look('flavors', [{ key, read: (signal) => readFlavors(nova, signal) }]);
  }

  async #lookAtServers(look: Look<typeof KINDS>): Promise<void> {
    const each = (
      wanted: (server: NovaServer) => unknown,
      read: (nova: Nova, server: NovaServer, signal: AbortSignal) => Promise<unknown>,
    ): Probe[] =>
      this.#troubled.filter(wanted).map((one) => ({
        key: one.id,
        version: stateKey(one),
        read: (signal) => read(this.nova, one, signal),
      }));

    const hasActed = (one: NovaServer): boolean => one.status === 'ERROR' || isBusy(one);
    await look('action', each(hasActed, readLastAction));
    const mayLackPort = (one: NovaServer): unknown =>
      this.awaited.has(one.id) ||
      (one.status === 'BUILD' && one.hostId) ||
      blameIn(one.fault)?.service === 'neutron';
    await look('ports', each(mayLackPort, readPorts));
    const volumes = unique(this.#troubled.filter(hasActed).flatMap(volumesOf));
    await look(
      'volume',
      volumes.map((key) => ({ key, read: (signal) => readVolume(this.nova, key, signal) })),
    );
    // Last, since it goes to the compute host, and hangs if that does.
    const wantsConsole = (one: NovaServer): boolean => hasConsole(one, this.awaited.has(one.id));
    if (this.config.quoteLogs) await look('console', each(wantsConsole, readConsole));
  }
}

const stateKey = (server: NovaServer): string =>
  [server.id, server.status, server['OS-EXT-STS:task_state'], server.fault?.created].join();

/** The known looks that some server still needs, and a new one for each demand that has failed since its last. */
function looksFor(unplaced: NovaServer[], known: string[]): Map<string, Demand> {
  const times = looksByDemand(known);
  const looks = new Map<string, Demand>();
  for (const [key, servers] of groupBy(unplaced, (one) => keyOf(demandOf(one)))) {
    const newest = servers.reduce((at, one) => Math.max(at, failedAt(one)), 0);
    for (const server of servers) {
      const look = lookKey(key, lookAfter(server, times.get(key)) ?? newest);
      if (!looks.has(look)) looks.set(look, demandOf(server));
    }
  }
  return looks;
}

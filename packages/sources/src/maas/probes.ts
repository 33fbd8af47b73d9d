// What the client reads beyond the lists and the events.
import { unique } from '@stallwatch/core';
import { tryParseJson, type BodyReader } from '@stallwatch/runtime';
import { z } from 'zod';
import { lastLines } from '../logText.ts';
import { bodyOf, Prober, type Look, type Probe } from '../probes.ts';
import type { ClientContext } from '../source.ts';
import { flag, lookUp, number, text } from '../wire.ts';
import type { MaasApi, Query } from './api.ts';
import { subnetsOf } from './diagnosis.ts';
import { endingOf } from './failures.ts';
import { imagesAmong } from './images.ts';
import { logOf, scriptsOf } from './logs.ts';
import { explanationOf, wasReverted } from './messages.ts';
import { bootRacksOf } from './racks.ts';
import { PROBES, resourcesSchema, type Data, type Machine } from './schema.ts';
import { isUnderWay, SCRIPT_SETS, statusOf } from './statuses.ts';

/** MAAS sends a log whole. Only its end is held, and one that is longer than this is given up. */
const LONGEST_LOG = 8_000_000;
const LOG_END = 100_000;
const MAX_SCRIPTS = 10;

const resourceSchema = z.object({ sets: z.record(z.string(), z.object({ complete: flag })) });
const resultsSchema = z.object({
  results: z.array(
    z.object({
      name: z.string(),
      status_name: text,
      exit_status: number,
      suppressed: flag,
      // Other parameters are left unread: a script's may hold a BMC's password.
      parameters: z
        .object({ storage: z.object({ value: z.object({ name: z.string() }) }) })
        .optional()
        .catch(undefined),
    }),
  ),
});

interface Poll extends Pick<Data, 'justMoved' | 'failures'> {
  machines: Machine[];
  bootResources: unknown;
}

export class Probes {
  readonly #prober: Prober<typeof PROBES>;
  /** MAAS keeps an image's last complete set while it downloads the next, so these stay usable. */
  readonly #completeImages = new Set<string>();

  constructor(
    private readonly api: MaasApi,
    private readonly options: { quoteLogs: boolean } & Pick<ClientContext, 'focus' | 'purpose'>,
  ) {
    this.#prober = new Prober(PROBES, options.purpose);
  }

  unseen(): string[] {
    return this.#prober.unseen();
  }

  forget(): void {
    this.#prober.forget();
  }

  read(poll: Poll, signal: AbortSignal): Promise<Data['probes']> {
    const failedAt = ({ system_id: id }: Machine): number =>
      lookUp(poll.failures ?? {}, id)?.eventId ?? 0;
    const failed = poll.machines
      .filter((machine) => statusOf(machine).phase === 'failed')
      .sort((a, b) => failedAt(b) - failedAt(a));
    return this.#prober.round(signal, async (look) => {
      if (this.options.focus) await this.#readRacks(look, [...failed, ...atStandstill(poll)]);
      await this.#readSubnets(look, poll.machines);
      await this.#readResults(look, failed, poll);
      await this.#readImages(look, poll.bootResources);
    });
  }

  async #readRacks(look: Look<typeof PROBES>, machines: Machine[]): Promise<void> {
    const ids = unique(machines.flatMap(bootRacksOf));
    await look(
      'rack',
      ids.map((id) => this.#json(id, `rackcontrollers/${encodeURIComponent(id)}/`)),
    );
  }

  async #readSubnets(look: Look<typeof PROBES>, machines: Machine[]): Promise<void> {
    const reverted = machines.filter((machine) => wasReverted(machine, statusOf(machine)));
    const interfaces = await look(
      'interfaces',
      reverted.map(({ system_id: id }) => this.#json(id, `${nodePath(id)}interfaces/`)),
    );
    const ids = unique(reverted.flatMap((one) => subnetsOf(one, interfaces).map(({ id }) => id)));
    await look(
      'subnet',
      ids.map((id) => this.#json(String(id), `subnets/${id}/`, [['op', 'statistics']])),
    );
  }

  async #readResults(look: Look<typeof PROBES>, failed: Machine[], poll: Poll): Promise<void> {
    const failureOf = ({ system_id: id }: Machine) => lookUp(poll.failures ?? {}, id);
    const results = await look(
      'scripts',
      failed.flatMap((machine) => {
        const { system_id: key } = machine;
        const set = lookUp(SCRIPT_SETS, statusOf(machine).name);
        if (!set) return [];
        const probe = this.#json(key, `${nodePath(key)}results/${set}/`);
        const read = async (signal: AbortSignal) => failedIn(await probe.read(signal));
        return { key, version: failureOf(machine)?.eventId, read };
      }),
    );
    if (!this.options.quoteLogs) return;
    await look(
      'log',
      failed.flatMap((machine) => {
        const [key, failure] = [machine.system_id, failureOf(machine)];
        const { message = '', scripts } = explanationOf(machine, statusOf(machine), { failure });
        const ending = endingOf(message, failure);
        const log = logOf(machine, { ...ending, scripts: scriptsOf(machine, scripts, results) });
        if (!log) return [];
        const query: Query = [['op', 'download']];
        if (log.script) query.push(['filters', log.script]);
        const read = async (signal: AbortSignal): Promise<string | undefined> => {
          const path = `${nodePath(key)}results/${log.set}/`;
          const reply = await this.api.send(path, signal, query, endOfLog);
          return bodyOf(reply) === undefined ? undefined : reply.content;
        };
        return { key, version: `${failure?.eventId ?? ''} ${log.name}`, read };
      }),
    );
  }

  /** A deployment that is refused its image leaves no trace in MAAS, so each image is looked at once, the newest first. */
  async #readImages(look: Look<typeof PROBES>, resources: unknown): Promise<void> {
    const ids = imagesAmong(resourcesSchema.safeParse(resources).data)
      .flatMap(({ id }) => id ?? [])
      .sort((a, b) => b - a)
      .map(String)
      .filter((id) => !this.#completeImages.has(id));
    const images = await look(
      'image',
      ids.map((key) => ({
        key,
        read: async (signal) => {
          const json = await this.#json(key, `boot-resources/${key}/`).read(signal);
          const sets = resourceSchema.safeParse(json).data?.sets;
          return (
            sets && { complete: Object.values(sets).some(({ complete }) => complete !== false) }
          );
        },
      })),
    );
    for (const id of ids) if (lookUp(images, id)?.complete) this.#completeImages.add(id);
  }

  #json(key: string, path: string, query: Query = []): Probe {
    return {
      key,
      read: async (signal) => tryParseJson(bodyOf(await this.api.send(path, signal, query)) ?? ''),
    };
  }
}

function atStandstill({ machines, justMoved }: Poll): Machine[] {
  const moved = new Set(justMoved);
  return machines.filter((one) => isUnderWay(statusOf(one).phase) && !moved.has(one.system_id));
}

const nodePath = (id: string): string => `nodes/${encodeURIComponent(id)}/`;

/** A set with one failed script and the rest aborted says `Aborted`, so this goes by each result. */
const failedIn = (reply: unknown): unknown =>
  resultsSchema
    .safeParse(reply)
    .data?.results.filter(
      (one) => /^(Failed|Timed out)/.test(one.status_name ?? '') && !one.suppressed,
    )
    .slice(0, MAX_SCRIPTS)
    .map(({ name, status_name: status, exit_status: exit, parameters }) => ({
      name,
      status,
      exit,
      disk: parameters?.storage.value.name,
    }));

const endOfLog: BodyReader<string | undefined> = async (pieces) => {
  let [end, length] = ['', 0];
  for await (const piece of pieces) {
    length += piece.length;
    if (length > LONGEST_LOG) return undefined;
    end = (end + piece).slice(-LOG_END);
  }
  // The cut may have gone through a secret, and left the rest of it with nothing to know it by.
  return lastLines(length > LOG_END ? end.replace(/^.*/, '') : end);
};

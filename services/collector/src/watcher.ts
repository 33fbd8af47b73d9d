import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import {
  hasRole,
  isContainer,
  isMachine,
  SECOND,
  type Fault,
  type Reading,
  type Stamp,
  type Timing,
  type Witness,
} from '@stallwatch/core';
import {
  failTrace,
  faultOf,
  monotonic,
  pause,
  RemoteError,
  stampNow,
  traced,
  type Environment,
} from '@stallwatch/runtime';
import {
  readerOf,
  typeOf,
  type Client,
  type ClientContext,
  type Peers,
  type PollResult,
  type SourceConfig,
  type SourceType,
} from '@stallwatch/sources';
import { CacheFile } from './cacheFile.ts';
import { Schedule } from './schedule.ts';

export type Poll = { timing: Timing } & (
  (PollResult & { reading: Reading; fault?: undefined }) | { fault: Fault }
);

type OnProgress = (progress: string, timing: Timing) => void;

type Options = { dataDir?: string } & Pick<ClientContext, 'focus' | 'purpose' | 'readPush'>;

interface Listed {
  models: string[];
  instances: Set<string>;
  awaited: string[];
}

const PROGRESS_EVERY = 15 * SECOND;

/**
 * Polls one source, never twice at once, and less often only if it is slow or sends Retry-After.
 * Failures cause no backoff: an outage could then pass its deadline and end between two polls, with
 * no alert.
 */
export class Watcher {
  /** What the last good poll listed, for the site's providers to ask about. */
  #listed: Listed = { models: [], instances: new Set(), awaited: [] };
  readonly #translate: ReturnType<typeof readerOf>;

  private constructor(
    readonly config: SourceConfig,
    readonly type: SourceType,
    readonly client: Client,
    readonly cache: CacheFile | undefined,
  ) {
    this.#translate = readerOf(type);
  }

  /**
   * A watcher for each source, which goes on from any cache in `dataDir`. Nothing is sent yet, but a
   * source that lacks its credentials fails here.
   */
  static async forAll(
    configs: SourceConfig[],
    env: Environment,
    { dataDir, focus, purpose, readPush }: Options = {},
  ): Promise<Watcher[]> {
    const watchers: Watcher[] = [];
    for (const config of configs) {
      const peers = Watcher.#peersOf(config, watchers);
      const type = typeOf(config);
      const cache = dataDir === undefined ? undefined : new CacheFile(dataDir, config.name);
      const client = await type.connect(config, {
        peers,
        focus,
        purpose,
        env,
        readPush,
        saved: await cache?.read(),
      });
      watchers.push(new Watcher(config, type, client, cache));
    }
    return watchers;
  }

  static #peersOf({ name, site }: SourceConfig, watchers: Watcher[]): Peers {
    const listedBy = (witness: Witness): Listed[] =>
      watchers
        .filter(
          ({ config, type }) =>
            config.site === site && config.name !== name && type.witness === witness,
        )
        .map((other) => other.#listed);
    return {
      modelUuids: () => listedBy('orchestrator').flatMap(({ models }) => models),
      awaitedInstanceIds: () => listedBy('orchestrator').flatMap(({ awaited }) => awaited),
      instanceIds() {
        const providers = listedBy('provider');
        // A model's machines are mostly on one provider, so try the last one first.
        let last: Listed | undefined;
        const isElsewhere = (id: string): boolean => {
          if (!last?.instances.has(id)) last = providers.find(({ instances }) => instances.has(id));
          return last !== undefined;
        };
        return listedBy('orchestrator').flatMap(({ instances }) =>
          [...instances].filter((id) => !isElsewhere(id)),
        );
      },
    };
  }

  async poll(signal: AbortSignal, onProgress?: OnProgress): Promise<Poll> {
    const started = monotonic();
    const report = (): void => {
      const { progress } = this.client;
      const timing = {
        ...stampNow(),
        tookMs: monotonic() - started,
        nextInMs: this.config.interval,
      };
      if (progress) onProgress?.(progress, timing);
    };
    const timer = setInterval(report, Math.min(this.config.interval, PROGRESS_EVERY));
    return this.#read(this.client.poll(signal), started).finally(() => clearInterval(timer));
  }

  /** As `poll`, but of only a few records where that would be costly. */
  sample(signal: AbortSignal): Promise<Poll> {
    return this.client.sample
      ? this.#read(this.client.sample(signal), monotonic())
      : this.poll(signal);
  }

  async #read(polling: Promise<PollResult>, started: number): Promise<Poll> {
    try {
      const result = await polling;
      const stamp = stampNow();
      const reading = this.#translate(result.data, { ...this.config, at: stamp.at });
      this.#remember(reading);
      // Translating a large source blocked the thread, and logging it will again. Pause in between,
      // so that the gateway can answer heartbeats.
      await setTimeout((monotonic() - stamp.clock.uptime) / 8);
      return { ...result, reading, timing: this.#timing(started, stamp) };
    } catch (error) {
      const wanted = error instanceof RemoteError ? error.retryAfterMs : undefined;
      return { fault: faultOf(error), timing: this.#timing(started, stampNow(), wanted) };
    }
  }

  /** Hands each poll to `use`, until `signal` aborts. */
  async watch(
    use: (poll: Poll) => Promise<void>,
    signal: AbortSignal,
    onProgress?: OnProgress,
  ): Promise<void> {
    const { name: source, site, interval } = this.config;
    const attributes = { source, site };
    const schedule = new Schedule(monotonic(), interval);
    for (;;) {
      const started = monotonic();
      const next = await traced('poll', { attributes }, async () => {
        const poll = await this.poll(signal, onProgress);
        if (poll.fault) failTrace(poll.fault.error);
        if (!signal.aborted) await use(poll);
        const { tookMs, nextInMs } = poll.timing;
        return poll.fault ? started + nextInMs : schedule.next(started, tookMs);
      });
      if (!(await pause(Math.max(0, next - monotonic()), signal))) break;
    }
    await this.client.close();
  }

  #timing(started: number, stamp: Required<Stamp>, retryAfter = 0): Timing {
    const { interval } = this.config;
    const tookMs = stamp.clock.uptime - started;
    const waitMs = Math.max(interval - tookMs, tookMs, retryAfter);
    return { ...stamp, tookMs, nextInMs: waitMs + tookMs };
  }

  #remember({ observed }: Reading): void {
    const machines = observed.filter(isMachine).filter((one) => !isContainer(one));
    this.#listed = {
      models: observed.filter(hasRole('scope')).flatMap(({ uuid }) => uuid ?? []),
      instances: new Set(machines.flatMap(({ instanceId }) => instanceId ?? [])),
      awaited: machines.flatMap(
        ({ agent, instanceId }) => (agent === 'awaited' && instanceId) || [],
      ),
    };
  }
}

/** Polls each source once, orchestrators first so that providers know what to ask about. */
export async function pollOnce(
  watchers: Watcher[],
  signal: AbortSignal,
  onProgress: (watcher: Watcher, progress: string) => void,
): Promise<{ watcher: Watcher; poll: Poll }[]> {
  const polls = [];
  setMaxListeners(0, signal);
  for (const witness of ['orchestrator', 'provider']) {
    const these = watchers.filter(({ type }) => type.witness === witness);
    polls.push(
      ...(await Promise.all(
        these.map(async (watcher) => ({
          watcher,
          poll: await watcher.poll(signal, (progress) => onProgress(watcher, progress)),
        })),
      )),
    );
  }
  return polls;
}

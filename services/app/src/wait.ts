import { pollOnce, problemsIn, Watcher, type Poll } from '@stallwatch/collector';
import {
  describeMatch,
  isLabelKey,
  keysOf,
  matchesGlob,
  SECOND,
  UserError,
  type Match,
  type Policy,
} from '@stallwatch/core';
import { Gate, type GatePoll, type Progress } from '@stallwatch/review/gate';
import { pause, runTasks, type Environment } from '@stallwatch/runtime';
import { typeOf, type Focus, type PushReader, type SourceConfig } from '@stallwatch/sources';

export { pushReaderOf } from './pushReader.ts';

/** `wait` reads only what it waits for, so it can poll more often than the collector does. */
const INTERVALS = { orchestrator: 2 * SECOND, provider: 5 * SECOND, agent: Infinity };

export interface Waiting {
  match: Match;
  sources: SourceConfig[];
  policy: Policy;
  patience?: number;
  env: Environment;
  readPush?: PushReader;
  onProgress: (progress: Progress) => void;
  /** Something is wrong with a source, or is no longer. */
  onNote: (text: string) => void;
}

type Polled = { watcher: Watcher; poll: Poll };

const patternsOf = (...some: Match['name'][]): string[] => some.flatMap((one) => one ?? []);
const isExact = (patterns: string[]): boolean =>
  patterns.length > 0 && !patterns.join().includes('*');
const witnessOf = (source: SourceConfig) => typeOf(source).witness;
const asGatePoll = ({ watcher: { config, type }, poll }: Polled): GatePoll => ({
  source: { ...config, type },
  poll,
});

/** Polls until what `match` picks has settled or has an alert, or `signal` aborts. Gives the last progress, if there was any. */
export async function waitFor(
  waiting: Waiting,
  signal: AbortSignal,
): Promise<Progress | undefined> {
  const { match, policy, onProgress, onNote } = waiting;
  const first = await firstPolls(waiting, signal);
  const done = new AbortController();
  const stop = AbortSignal.any([signal, done.signal]);
  try {
    if (signal.aborted) return undefined;
    const gate = new Gate(match, policy, first.map(asGatePoll), waiting.patience);
    let progress = gate.progress();
    const problems = new Map<Watcher, string>();
    const report = ({ watcher, poll }: Polled): void => {
      const [before = '', now] = [problems.get(watcher), problemsIn(poll).join('; ')];
      if (now !== before) onNote(`${watcher.config.name}: ${now || 'it can be read again'}`);
      problems.set(watcher, now);
    };
    const update = (): void => {
      onProgress((progress = gate.progress()));
      if (progress.settled || progress.alerts.length > 0) done.abort();
    };
    first.forEach(report);
    update();
    const polling = first.map(({ watcher, poll: { timing } }) => async (halt: AbortSignal) => {
      const take = (poll: Poll): Promise<void> => {
        gate.take(asGatePoll({ watcher, poll }));
        report({ watcher, poll });
        return Promise.resolve(update());
      };
      if (await pause(timing.nextInMs - timing.tookMs, halt)) await watcher.watch(take, halt);
    });
    await runTasks(polling, stop);
    return progress;
  } finally {
    await closeAll(first);
  }
}

/** Finds which sources have anything to wait for, and gives a first poll of each, narrowed to that. */
async function firstPolls(waiting: Waiting, signal: AbortSignal): Promise<Polled[]> {
  const { match, onNote } = waiting;
  const fits = (patterns: string[], value: string): boolean =>
    patterns.length === 0 || patterns.some((one) => matchesGlob(one, value));
  const atSite = waiting.sources.filter(({ site }) => fits(patternsOf(match.site), site));
  const chosen = atSite.filter(({ name }) => fits(patternsOf(match.source), name));
  if (chosen.length === 0)
    throw new UserError(
      `No source matches. There are: ${waiting.sources.map(({ name, site }) => `source=${name} site=${site}`).join(', ')}.`,
    );
  const orchestrators = chosen.filter((source) => witnessOf(source) === 'orchestrator');
  const providers = atSite.filter((source) => witnessOf(source) === 'provider');
  const scopes = patternsOf(match.model, match.namespace);
  const names = patternsOf(match.name, match.host);
  // A pattern, a zone or a hypervisor could mean any of a provider's machines.
  const needsFleet = Boolean(match.zone ?? match.host) || (scopes.length === 0 && !isExact(names));
  const focus = needsFleet ? undefined : { names: scopes.length > 0 ? [] : names };

  const probe = async (
    sources: SourceConfig[],
    only: Focus | undefined,
  ): Promise<{ gate: Gate; polls: Polled[] }> => {
    const polls = await pollEach(waiting, sources, only, signal);
    return { gate: new Gate(match, waiting.policy, polls.map(asGatePoll)), polls };
  };
  const narrowed = orchestrators.map((source) =>
    scopes.length > 0 ? { ...source, include: scopes } : source,
  );
  let { gate, polls } = await probe(narrowed, focus);
  // In `model=prod label.pool=gpu`, the label is one that a provider gives the model's machines.
  const mayBeProviders = keysOf(match).some((key) => key === 'id' || isLabelKey(key));
  const hasMisses = gate.misses().length > 0;
  if (
    providers.length > 0 &&
    (scopes.length > 0 ? hasMisses && mayBeProviders : hasMisses || needsFleet)
  ) {
    await closeAll(polls);
    ({ gate, polls } = await probe([...narrowed, ...providers], focus));
  }
  if (signal.aborted) return polls;

  const { scopes: found, needsMachines } = gate.reach();
  const isComplete = gate.misses().length === 0 && gate.progress().total > 0;
  // A custom provider lists things that no orchestrator knows of.
  const isOwnList = ({ config }: Watcher): boolean =>
    config.type === 'custom' && fits(patternsOf(match.source), config.name);
  const unread = polls.filter(({ watcher, poll }) =>
    isComplete
      ? (watcher.type.witness === 'orchestrator' || isOwnList(watcher)) &&
        mayHideMatches(poll, found.get(watcher.config.name))
      : (poll.fault ??
        poll.reading.coverage.badRecords ??
        (found.has(watcher.config.name) && problemsIn(poll).length > 0)),
  );
  const reasons = unread.map(
    ({ watcher, poll }) => `${watcher.config.name}: ${problemsIn(poll).join('; ')}`,
  );
  if (!isComplete || (unread.length > 0 && !isExact([...scopes, ...names]))) {
    await closeAll(polls);
    if (unread.length > 0)
      throw new UserError(
        `Cannot tell what matches ${describeMatch(match)}. ${reasons.join('\n')}\nMend that, or choose a source with source=NAME.`,
      );
    // The other models and namespaces are read only now, to find the nearest name.
    const all = scopes.length > 0 ? await probe(orchestrators, focus) : { gate, polls: [] };
    await closeAll(all.polls);
    throw new UserError(
      all.gate.misses().join('\n') ||
        `No machine, unit or job that should run matches all of ${describeMatch(match)}. Deploy first, or check the matchers.`,
    );
  }
  for (const reason of reasons)
    onNote(`${reason}\nGoing on without it, since all that was named has been found.`);

  const needed = [
    ...narrowed.flatMap((source) => {
      const include = found.get(source.name);
      return include ? { ...source, include: include.length > 0 ? include : source.include } : [];
    }),
    ...providers.filter(({ name }) => needsMachines || found.has(name)),
  ];
  // A provider's whole fleet is costly, so it is not read twice.
  if (
    needsFleet &&
    polls.some(({ watcher }) => watcher.type.witness === 'provider') &&
    needsMachines
  )
    return polls.filter((one) => !unread.includes(one));
  await closeAll(polls);
  return pollEach(waiting, needed, focus, signal);
}

/**
 * Whether something that matches could be in a model or namespace that the poll failed to read.
 * Those in `matched` do not count, since they are waited for anyway.
 */
function mayHideMatches(poll: Poll, matched: string[] = []): boolean {
  if (poll.fault) return true;
  const { coverage, observed, incomplete } = poll.reading;
  const isOfNodes = (scope?: string): boolean =>
    observed.some((one) => one.id === scope && one.kind === 'cluster');
  return (
    incomplete ||
    coverage.badRecords !== undefined ||
    coverage.unread.some(({ name, scope }) => !matched.includes(name) && !isOfNodes(scope))
  );
}

async function pollEach(
  { env, onNote, readPush }: Waiting,
  sources: SourceConfig[],
  focus: Focus | undefined,
  signal: AbortSignal,
): Promise<Polled[]> {
  const quick = sources.map((source) => ({
    ...source,
    interval: Math.min(source.interval, INTERVALS[witnessOf(source)]),
  }));
  return pollOnce(
    await Watcher.forAll(quick, env, { focus, purpose: 'waiting', readPush }),
    signal,
    (watcher, progress) => onNote(`${watcher.config.name}: ${progress}`),
  );
}

async function closeAll(polls: Polled[]): Promise<void> {
  await Promise.all(polls.map(({ watcher }) => watcher.client.close()));
}

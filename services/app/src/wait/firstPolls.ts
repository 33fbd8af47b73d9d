// Finds which sources have anything for `wait`, so that it need read no more than that.
import { pollOnce, problemsIn, Watcher, type Poll } from '@stallwatch/collector';
import {
  describeMatch,
  isLabelKey,
  keysOf,
  matchesGlob,
  patternsOf,
  SECOND,
  UserError,
  type Match,
  type Policy,
} from '@stallwatch/core';
import { Gate, mayHideMatches, type GatePoll, type Goal } from '@stallwatch/review/gate';
import type { Environment } from '@stallwatch/runtime';
import { typeOf, type Focus, type PushReader, type SourceConfig } from '@stallwatch/sources';

/** `wait` reads only what it waits for, so it can poll more often than the collector does. */
const INTERVALS = { orchestrator: 2 * SECOND, provider: 5 * SECOND, agent: Infinity };

export interface Search {
  goal: Goal;
  sources: SourceConfig[];
  policy: Policy;
  env: Environment;
  readPush?: PushReader;
  /** Something is wrong with a source, or is no longer. */
  onNote: (text: string) => void;
}

export type Polled = { watcher: Watcher; poll: Poll };

export const asGatePoll = ({ watcher: { config, type }, poll }: Polled): GatePoll => ({
  source: { ...config, type },
  poll,
});

const isExact = (patterns: string[]): boolean =>
  patterns.length > 0 && !patterns.join().includes('*');
const witnessOf = (source: SourceConfig) => typeOf(source).witness;
const fits = (match: Match, key: 'site' | 'source', value: string): boolean =>
  match[key] === undefined || patternsOf(match, key).some((one) => matchesGlob(one, value));

/** Where the things that a matcher picks could be, going by the matcher alone. */
function rangeOf({ goal: { match }, sources }: Search) {
  const atSite = sources.filter(({ site }) => fits(match, 'site', site));
  const chosen = atSite.filter(({ name }) => fits(match, 'source', name));
  if (sources.length === 0) throw new UserError('`sources` is empty. List those to wait on.');
  if (chosen.length === 0)
    throw new UserError(
      `No source matches. There are: ${sources.map(({ name, site }) => `source=${name} site=${site}`).join(', ')}.`,
    );
  const orchestrators = chosen.filter((source) => witnessOf(source) === 'orchestrator');
  const scopes = [...patternsOf(match, 'model'), ...patternsOf(match, 'namespace')];
  const [names, ids] = [patternsOf(match, 'name'), patternsOf(match, 'id')];
  const isNamed = isExact([...names, ...ids]);
  // A pattern, a zone or a hypervisor could mean any of a provider's machines.
  const needsFleet = Boolean(match.zone ?? match.host) || (scopes.length === 0 && !isNamed);
  return {
    ...{ chosen, orchestrators, scopes, needsFleet },
    providers: atSite.filter((source) => witnessOf(source) === 'provider'),
    narrowed: orchestrators.map((one) => (scopes.length > 0 ? { ...one, include: scopes } : one)),
    isAllNamed: isExact([...scopes, ...names, ...ids, ...patternsOf(match, 'host')]),
    focus: needsFleet ? undefined : scopes.length > 0 ? { names: [] } : { names, ids },
  };
}

/** Gives a first poll of each source that has anything to wait for, narrowed to that. */
export const firstPolls = (search: Search, signal: AbortSignal): Promise<Polled[]> =>
  (search.goal.until === 'gone' ? ofWhatLeaves : ofWhatArrives)(search, signal);

async function ofWhatArrives(search: Search, signal: AbortSignal): Promise<Polled[]> {
  const { match, until, count = 0 } = search.goal;
  const { orchestrators, providers, narrowed, scopes, needsFleet, focus, isAllNamed } =
    rangeOf(search);
  const isShort = (gate: Gate): boolean =>
    count > 0 && gate.progress().awaited.filter((one) => one.isCounted).length < count;

  let { gate, polls } = await survey(search, narrowed, focus, signal);
  // In `model=prod label.pool=gpu`, the label is one that a provider gives the model's machines.
  const mayBeProviders = keysOf(match).some((key) => key === 'id' || isLabelKey(key));
  const hasMisses = gate.misses().length > 0;
  const needsProviders = scopes.length > 0 ? hasMisses && mayBeProviders : hasMisses || needsFleet;
  if (providers.length > 0 && (needsProviders || isShort(gate))) {
    await closeAll(polls);
    ({ gate, polls } = await survey(search, [...narrowed, ...providers], focus, signal));
  }
  if (signal.aborted) return polls;

  const { scopes: found, needsMachines, canEnd } = gate.reach();
  const isComplete = gate.misses().length === 0 && gate.progress().total > 0 && !isShort(gate);
  // A custom provider lists things that no orchestrator knows of.
  const isOwnList = ({ config }: Watcher): boolean =>
    config.type === 'custom' && fits(match, 'source', config.name);
  const unread = polls.filter(({ watcher, poll }) =>
    isComplete
      ? (watcher.type.witness === 'orchestrator' || isOwnList(watcher)) &&
        mayHideMatches(poll, isHarmlessIn(poll, found.get(watcher.config.name)))
      : (poll.fault ??
        poll.reading.coverage.badRecords ??
        (found.has(watcher.config.name) && problemsIn(poll).length > 0)),
  );
  if (unread.length > 0 && !(isComplete && isAllNamed)) {
    await closeAll(polls);
    throw cannotTell(match, unread, polls);
  }
  // What is still to come may come anywhere.
  if (!isComplete && count > 0) {
    for (const miss of gate.misses()) search.onNote(miss);
    return polls;
  }
  if (!isComplete) {
    await closeAll(polls);
    // The other models and namespaces are read only now, to find the nearest name.
    const all =
      scopes.length > 0 ? await survey(search, orchestrators, focus, signal) : { gate, polls: [] };
    await closeAll(all.polls);
    throw new UserError(
      all.gate.misses().join('\n') ||
        `No machine, unit or job that should run matches all of ${describeMatch(match)}. Deploy first, or check the matchers.`,
    );
  }
  if (until === 'done' && !canEnd) {
    await closeAll(polls);
    throw new UserError(
      `Nothing that matches ${describeMatch(match)} is a batch job, so it will never be done. Leave out --until, to wait until it is up.`,
    );
  }
  for (const one of unread)
    search.onNote(
      `${reasonOf(one)}\nGoing on without it, since all that was named has been found.`,
    );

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
    needsMachines &&
    polls.some(({ watcher }) => watcher.type.witness === 'provider')
  )
    return polls.filter((one) => !unread.includes(one));
  await closeAll(polls);
  return pollEach(search, needed, focus, signal);
}

/** To find nothing is to pass, so every source that could have some of it is read to the end. */
async function ofWhatLeaves(search: Search, signal: AbortSignal): Promise<Polled[]> {
  const { chosen, providers, narrowed, scopes, needsFleet, focus } = rangeOf(search);
  let { gate, polls } = await survey(search, narrowed, focus, signal);
  // What such an orchestrator has dropped is known only by its tags, which no provider can be asked for by name.
  const tagsInstances = polls.some(({ poll }) => !poll.fault && poll.reading.coverage.controller);
  const isUnfound = needsFleet || gate.misses().length > 0;
  const needsTags =
    scopes.length > 0 ? tagsInstances || narrowed.length === 0 : tagsInstances && isUnfound;
  const mayBeProviders =
    scopes.length === 0 && isUnfound && providers.some((one) => chosen.includes(one));
  if (providers.length > 0 && (needsTags || mayBeProviders || gate.reach().needsMachines)) {
    await closeAll(polls);
    const only = needsTags ? undefined : focus;
    ({ gate, polls } = await survey(search, [...narrowed, ...providers], only, signal));
  }
  if (signal.aborted) return polls;
  const unread = polls.filter(({ poll }) => poll.fault);
  if (unread.length > 0) {
    await closeAll(polls);
    throw cannotTell(search.goal.match, unread, polls);
  }
  for (const miss of gate.misses()) search.onNote(`${miss} Otherwise it has gone already.`);
  return polls;
}

const reasonOf = ({ watcher, poll }: Polled): string =>
  `${watcher.config.name}: ${problemsIn(poll).join('; ')}`;

const cannotTell = (match: Match, unread: Polled[], all: Polled[]): UserError =>
  new UserError(
    `Cannot tell what matches ${describeMatch(match)}. ${unread.map(reasonOf).join('\n')}${all.length > 1 ? '\nMend that, or choose a source with source=NAME.' : ''}`,
  );

async function survey(
  search: Search,
  sources: SourceConfig[],
  focus: Focus | undefined,
  signal: AbortSignal,
): Promise<{ gate: Gate; polls: Polled[] }> {
  const polls = await pollEach(search, sources, focus, signal);
  return { gate: new Gate(search.goal, search.policy, polls.map(asGatePoll)), polls };
}

/** An unread scope hides nothing if it is among those `matched`, which are waited for anyway, or has only nodes. */
const isHarmlessIn =
  (poll: Poll, matched: string[] = []) =>
  ({ name, scope }: { name: string; scope?: string }): boolean =>
    matched.includes(name) ||
    (!poll.fault &&
      poll.reading.observed.some(({ id, kind }) => id === scope && kind === 'cluster'));

async function pollEach(
  { env, onNote, readPush }: Search,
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

export async function closeAll(polls: Polled[]): Promise<void> {
  await Promise.all(polls.map(({ watcher }) => watcher.client.close()));
}

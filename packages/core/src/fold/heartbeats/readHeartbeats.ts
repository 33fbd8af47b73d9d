import { heartbeatSchema, type Heartbeat } from '../../model/events.ts';
import { same } from '../../util/collections.ts';
import { compiled } from '../../util/compiled.ts';

const parseHeartbeat = compiled(heartbeatSchema);

/** What an agent last said, with its host name as `hostnameOf` gives it. */
export type LastBeat = Partial<Pick<Heartbeat, 'hostname' | 'bootId' | 'checks'>>;

/** The agents that the log has told of, by key. */
export interface KnownAgents {
  readonly size: number;
  get(key: string): { agent: LastBeat } | undefined;
}

export const hostnameOf = ({ hostname }: Heartbeat): string =>
  hostname.toLowerCase().replace(/\.$/, '');

export const keyOfBeat = (beat: Heartbeat): string => beat.instanceId || hostnameOf(beat);

export const isRepeat = (last: LastBeat, hostname: string, beat: Heartbeat): boolean =>
  last.hostname === hostname && last.bootId === beat.bootId && same(last.checks, beat.checks);

/** The agent's key, if `input` only repeats its last heartbeat. Such a beat needs no validation, and is not logged. */
export function repeatedBy(known: KnownAgents, input: unknown): string | undefined {
  const beat = input as Heartbeat | null;
  if (typeof beat?.hostname !== 'string') return undefined;
  const hostname = hostnameOf(beat);
  const key: unknown = beat.instanceId === undefined ? hostname : beat.instanceId;
  if (typeof key !== 'string') return undefined;
  const last = known.get(key);
  return last && isRepeat(last.agent, hostname, beat) ? key : undefined;
}

interface Posted {
  beats: Heartbeat[];
  /** The keys of the agents whose beat is the same as their last. */
  repeats: string[];
  errors: string[];
}

/** Takes what it can of a posted body. One bad heartbeat does not spoil the others. */
export function readHeartbeats(body: unknown, known?: KnownAgents): Posted {
  const items: unknown[] = Array.isArray(body) ? body : [body];
  const beats: Heartbeat[] = [];
  const repeats: string[] = [];
  const errors: string[] = [];
  for (const [index, item] of items.entries()) {
    const key = known && repeatedBy(known, item);
    if (key) {
      repeats.push(key);
      continue;
    }
    const { data, error } = parseHeartbeat(item);
    const issue = error?.issues[0];
    if (data) beats.push(data);
    else
      errors.push(
        `heartbeat ${index + 1}, ${issue?.path.join('.').slice(0, 100) || 'as a whole'}: ${issue?.message ?? ''}`,
      );
  }
  return { beats, repeats, errors };
}

import { heartbeatSchema, type Heartbeat } from '../model/events.ts';
import { compiled } from '../util/compiled.ts';
import { repeatedBy } from './heartbeats.ts';
import type { Site } from './site.ts';

const parseHeartbeat = compiled(heartbeatSchema);

interface Posted {
  beats: Heartbeat[];
  /** The keys of agents that said only what `known` holds. */
  repeats: string[];
  errors: string[];
}

/** Takes what it can of a posted body. One bad heartbeat does not spoil the others. */
export function readHeartbeats(body: unknown, known?: Site): Posted {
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

import type { Observation } from '../model/observation.ts';
import type { Resource } from '../model/resource.ts';

/**
 * A copy of a record, or of an observation that the caller goes on to make one of.
 *
 * The usual keys are listed so that V8 makes room for them at once. An object that gets twenty keys one by one, as
 * in `Object.assign({}, record)`, becomes a hash table, which takes five times the memory and is slow to read.
 */
export function newRecord(from: Observation): Resource {
  const blank = {
    id: from.id,
    role: from.role,
    kind: from.kind,
    name: from.name,
    phase: from.phase,
    status: from.status,
    source: undefined,
    system: undefined,
    witness: undefined,
    subject: undefined,
    since: undefined,
    health: undefined,
    worst: undefined,
    amissSince: undefined,
    setOutAt: undefined,
    hasWorked: undefined,
    ref: undefined,
    parent: undefined,
    scope: undefined,
    message: undefined,
    stage: undefined,
    labels: undefined,
  };
  return Object.assign(blank as object, from) as Resource;
}

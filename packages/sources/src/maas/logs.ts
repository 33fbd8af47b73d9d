import { lookUp } from '../wire.ts';
import type { Ending } from './failures.ts';
import type { Data, Machine } from './schema.ts';
import { SCRIPT_SETS, statusOf } from './statuses.ts';

/** The log that would tell why a machine failed: what to call it, its script set, and the script within that. */
export function logOf(
  machine: Machine,
  { hasNoLog, scripts }: Partial<Ending> & { scripts: string | undefined },
): { name: string; set: string; script?: string } | undefined {
  const { name: status } = statusOf(machine);
  if (status === 'Failed deployment')
    return hasNoLog ? undefined : { name: 'the installation log', set: 'current-installation' };
  const [set, script] = [lookUp(SCRIPT_SETS, status), scripts?.split(',')[0]];
  return set && script ? { name: `the output of ${script}`, set, script } : undefined;
}

/** The scripts that failed, as `filters=` takes them. The results also know of one that timed out with no event. */
export function scriptsOf(
  { system_id: id }: Machine,
  fromEvents: string | undefined,
  results: NonNullable<Data['probes']>['scripts'],
): string | undefined {
  const names = lookUp(results ?? {}, id)?.map(({ name }) => name);
  return fromEvents ?? ([...new Set(names)].join(',') || undefined);
}

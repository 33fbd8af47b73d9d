import { groupBy, ROLES, unique, UserError, type Alert } from '@stallwatch/core';
import { VENDORS } from '@stallwatch/sources';
import {
  alertsById,
  recordsEverIn,
  recordsEverWith,
  recordsNamed,
  type Database,
  type StatusRecord,
} from '@stallwatch/store';
import { z } from 'zod';

/** A machine, unit or job, with every record that has described it. */
export interface NamedSubject {
  lead: StatusRecord;
  records: StatusRecord[];
  /**
   * Other orchestrator machines that have run on the same hardware. They are left out of `records`.
   */
  others: StatusRecord[];
}

export const candidateSchema = z.object({
  id: z.string().describe('A name that fits only this'),
  name: z.string(),
  kind: z.string(),
  source: z.string(),
  scope: z.string(),
});
export type Candidate = z.infer<typeof candidateSchema>;

export const candidateOf = ({ site, id, name, kind, source, scope }: StatusRecord): Candidate => ({
  id: `${site}:${id}`,
  name,
  kind,
  source,
  scope,
});

/** The records that have had a name, and the one to show for them. */
interface Thing {
  lead: StatusRecord;
  cluster: StatusRecord[];
}

/** Each thing that has been called `name`. */
export async function thingsNamed(db: Database, name: string): Promise<Thing[]> {
  // A host's id is also the instance id of each machine that has run on it, and means the host.
  const isTenant = (record: StatusRecord): boolean =>
    record.witness === 'orchestrator' && record.instanceId.toLowerCase() === name.toLowerCase();
  return clustersOf(await recordsNamed(db, name, VENDORS)).flatMap((cluster) => {
    const hosts = cluster.some(isTenant)
      ? cluster.filter(({ witness }) => witness === 'provider')
      : [];
    const [lead] = [...hosts, ...cluster.toSorted(byWitness)];
    return lead ? { lead, cluster } : [];
  });
}

/** Finds what a person means by `name`, or refuses with the candidates. */
export async function resolveThing(db: Database, name: string): Promise<Thing> {
  const things = await thingsNamed(db, name);
  if (!things[0]) {
    throw new UserError(
      `Nothing in the history is called "${name}". \`stallwatch status --search TEXT\` finds names by a part.`,
      { code: 'NOT_FOUND' },
    );
  }
  if (things.length > 1) {
    throw new UserError(
      `"${name}" could be any of ${things.length} things. Ask again with one of their ids.`,
      { code: 'CONFLICT', details: { candidates: things.map(({ lead }) => candidateOf(lead)) } },
    );
  }
  return things[0];
}

/** As `resolveThing`, with every record that has described it. */
export async function resolveName(db: Database, name: string): Promise<NamedSubject> {
  const { lead, cluster } = await resolveThing(db, name);
  const linked = await recordsEverIn(db, lead.site, unique(cluster.map(({ subject }) => subject)));
  return subjectOf(lead, { cluster, linked });
}

/** As `resolveName`, for the ids of many records at once. One whose history has expired gives nothing. */
export async function resolveIds(
  db: Database,
  site: string,
  ids: string[],
): Promise<(NamedSubject | undefined)[]> {
  return (await recordsEverWith(db, site, ids)).map(
    (found) => found.cluster[0] && subjectOf(found.cluster[0], found),
  );
}

function subjectOf(
  lead: StatusRecord,
  { cluster, linked }: Record<'cluster' | 'linked', StatusRecord[]>,
): NamedSubject {
  // A MAAS machine hosts one Juju machine after another. The Juju name selects only that one, and
  // the MAAS name selects them all.
  const isOneTenant =
    lead.witness === 'orchestrator' &&
    lead.role === 'machine' &&
    !cluster.some(({ witness }) => witness === 'provider');
  // `recordsEverIn` has a limit, and may leave this machine out if its hardware has been reused often since.
  if (!linked.some(({ id }) => id === lead.id)) linked.push(lead);
  const others = linked.filter(
    ({ id, system }) => isOneTenant && system === lead.system && id !== lead.id,
  );
  const records = linked.filter((record) => !others.includes(record));
  return { lead, records: records.toSorted(byWitness), others };
}

const WITNESSES = ['orchestrator', 'provider', 'agent'];

const byWitness = (a: StatusRecord, b: StatusRecord): number =>
  WITNESSES.indexOf(a.witness) - WITNESSES.indexOf(b.witness) ||
  ROLES.indexOf(a.role) - ROLES.indexOf(b.role);

/** Records that have shared a subject, directly or through others, are one thing. */
function clustersOf(records: StatusRecord[]): StatusRecord[][] {
  const heads = new Map<string, string>();
  const headOf = (key: string): string => {
    const next = heads.get(key);
    return next === undefined ? key : headOf(next);
  };
  for (const { site, id, subject } of records) {
    const [from, to] = [headOf(`${site}:${id}`), headOf(`${site}:${subject}`)];
    if (from !== to) heads.set(from, to);
  }
  return [...groupBy(records, ({ site, id }) => headOf(`${site}:${id}`)).values()];
}

/** An alert by its id, or by enough of the start of it. */
export async function resolveAlert(db: Database, id: string): Promise<Alert> {
  const [alert, ...others] = await alertsById(db, id);
  if (!alert)
    throw new UserError(`There is no alert ${id}. \`stallwatch alerts\` lists them.`, {
      code: 'NOT_FOUND',
    });
  if (others.length > 0)
    throw new UserError(`Several alerts begin with ${id}. Give more of the id.`, {
      code: 'CONFLICT',
    });
  return alert;
}

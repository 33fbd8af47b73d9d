import { groupBy, unique, UserError, type Alert } from '@stallwatch/core';
import { VENDORS } from '@stallwatch/sources';
import {
  alertsById,
  recordsEverIn,
  recordsNamed,
  type Database,
  type StatusRecord,
} from '@stallwatch/store';

/** A machine, unit or job, with every record that has described it. */
export interface NamedSubject {
  lead: StatusRecord;
  records: StatusRecord[];
  /**
   * Other orchestrator machines that have run on the same hardware. They are left out of `records`.
   */
  others: StatusRecord[];
}

/** Finds what a person means by `name`, or refuses with the candidates. */
export async function resolveName(db: Database, name: string): Promise<NamedSubject> {
  const clusters = clustersOf(await recordsNamed(db, name, VENDORS));
  const [cluster] = clusters;
  const lead = cluster?.toSorted(byWitness)[0];
  if (!cluster || !lead) {
    throw new UserError(
      `Nothing in the history is called "${name}". \`stallwatch status --search TEXT\` finds names by a part.`,
      { code: 'NOT_FOUND' },
    );
  }
  if (clusters.length > 1) {
    const candidates = clusters
      .flatMap((some) => some.toSorted(byWitness).slice(0, 1))
      .map(({ site, id, name, kind, source, scope }) => ({
        id: `${site}:${id}`,
        name,
        kind,
        source,
        scope,
      }));
    throw new UserError(
      `"${name}" could be any of ${clusters.length} things. Ask again with one of their ids.`,
      { code: 'CONFLICT', details: { candidates } },
    );
  }

  const linked = await recordsEverIn(db, lead.site, unique(cluster.map(({ subject }) => subject)));
  // A MAAS machine hosts one Juju machine after another. The Juju name selects only that one, and
  // the MAAS name selects them all.
  const isOneTenant =
    lead.witness === 'orchestrator' &&
    (lead.kind === 'machine' || lead.kind === 'container') &&
    !cluster.some(({ witness }) => witness === 'provider');
  const others = linked.filter(
    ({ id, system }) => isOneTenant && system === lead.system && id !== lead.id,
  );
  const records = linked.filter((record) => !others.includes(record));
  return { lead, records: records.toSorted(byWitness), others };
}

const WITNESSES = ['orchestrator', 'provider', 'agent'];
const KINDS = ['job', 'deployment', 'allocation'];

const byWitness = (a: StatusRecord, b: StatusRecord): number =>
  WITNESSES.indexOf(a.witness) - WITNESSES.indexOf(b.witness) ||
  KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind);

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

// The relations, consumed offers and storage that are not well. Those that are get no record, and so cost nothing.
import type { Observation } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp } from '../wire.ts';
import type { FullStatus, Offer, Relation } from './schema.ts';
import { isLeaving, OFFERS, RELATIONS, unlessAlive } from './statuses.ts';
import type { AmissStorage } from './storage.ts';
import { applicationOf, namedUnitsIn, unitState, type UnitsByApplication } from './units.ts';

export interface ModelContents {
  scope: string;
  status: FullStatus;
  units: UnitsByApplication;
  storage: AmissStorage[];
  idOf(kind: 'application' | 'relation' | 'offer' | 'storage', key: string): string;
}

type Attachment = Omit<Observation<'attachment'>, 'role' | 'scope'>;

export function addAttachments(reading: ReadingBuilder, model: ModelContents): void {
  const { scope, status } = model;
  const add = (one: Attachment): void => reading.add({ role: 'attachment', scope, ...one });
  // What is wrong with an offer is told once, and not again for each of its relations.
  const amiss = new Set<string>();
  for (const [name, offer] of Object.entries(status['remote-applications'] ?? {})) {
    if (isMalformed(offer)) reading.malformed(model.idOf('offer', name));
    const record = isMalformed(offer) ? undefined : offerRecord(model, name, offer);
    if (!record) continue;
    add(record);
    amiss.add(name);
  }
  for (const relation of status.relations ?? []) {
    if (isMalformed(relation)) {
      if (relation.key) reading.malformed(model.idOf('relation', relation.key));
    } else if (!relation.endpoints.some(({ application }) => amiss.has(application))) {
      const record = relationRecord(model, relation);
      if (record) add(record);
    }
  }
  for (const record of storageRecords(model)) add(record);
}

/** The storage of a unit that is not up is told in that unit's alert. What has no unit matters only in error. */
function storageRecords(model: ModelContents): Attachment[] {
  if (model.storage.length === 0) return [];
  const units = new Map(namedUnitsIn(model.status));
  return model.storage.flatMap(({ unit: owner = '', ...state }) => {
    const unit = units.get(owner);
    const counts = unit
      ? !isMalformed(unit) && unitState(unit).phase === 'running'
      : state.phase === 'failed';
    if (!counts) return [];
    const parent = unit ? model.idOf('application', applicationOf(owner)) : model.scope;
    return { id: model.idOf('storage', state.name), kind: 'storage', parent, ...state };
  });
}

const isLocal = ({ status }: ModelContents, name: string): boolean =>
  Object.hasOwn(status.applications ?? {}, name);

function offerRecord(model: ModelContents, name: string, offer: Offer): Attachment | undefined {
  const status = offer.err ? 'error' : (offer.status?.status ?? '');
  const state = unlessAlive(offer.life) ?? { status, ...meaningOf(OFFERS, status) };
  if (state.phase === 'running') return undefined;
  const users = Object.values(offer.relations ?? {}).flatMap((names) => names ?? []);
  const [user] = users.filter((one) => isLocal(model, one)).sort();
  const url = offer['offer-url'] || undefined;
  return {
    id: model.idOf('offer', name),
    kind: 'offer',
    name,
    // Juju drops the relations of an offer that was removed, so nothing may be left to show who used it.
    parent: user ? model.idOf('application', user) : model.scope,
    ...state,
    message: offer.err?.message || offer.status?.info || undefined,
    detail: { url },
  };
}

function relationRecord(model: ModelContents, relation: Relation): Attachment | undefined {
  const { endpoints } = relation;
  const { status = '', info, since } = relation.status ?? {};
  const meaning = meaningOf(RELATIONS, status);
  if (meaning.phase === 'running') return undefined;
  const local = endpoints.filter(({ application }) => isLocal(model, application));
  const owner = local.find(({ role }) => role === 'requirer') ?? local[0];
  if (!owner || local.some(({ application }) => isBeingRemoved(model, application)))
    return undefined;
  if (meaning.phase === 'provisioning' && !shouldHaveJoined(model, relation)) return undefined;

  const name =
    relation.key || endpoints.map((end) => `${end.application}:${end.name ?? ''}`).join(' ');
  const remote = endpoints.find((end) => !local.includes(end));
  const offer = remote && lookUp(model.status['remote-applications'] ?? {}, remote.application);
  return {
    id: model.idOf('relation', name),
    kind: 'relation',
    name,
    ref: relation.id?.toString(),
    parent: model.idOf('application', owner.application),
    ...meaning,
    status,
    message: info ?? undefined,
    // It may have been joining for weeks, for want of the units that have only now come up.
    since: meaning.phase === 'provisioning' ? undefined : instant(since),
    detail: {
      application: owner.application,
      url: (offer && !isMalformed(offer) && offer['offer-url']) || undefined,
    },
  };
}

function isBeingRemoved({ status }: ModelContents, name: string): boolean {
  const application = lookUp(status.applications ?? {}, name);
  return application !== undefined && !isMalformed(application) && isLeaving(application.life);
}

/**
 * A relation becomes `joined` only if a unit that enters it is the leader at that moment. So it stays `joining`
 * for an application with no units, and may for peers and subordinates, whose units enter before one is elected.
 * A unit that is not up has an alert of its own.
 */
function shouldHaveJoined(model: ModelContents, { endpoints, scope }: Relation): boolean {
  if (endpoints.length < 2 || scope === 'container') return false;
  return endpoints
    .filter(({ application }) => isLocal(model, application))
    .every(({ application }) => {
      const units = model.units.get(application) ?? [];
      return (
        units.length > 0 &&
        units.every((unit) => !isMalformed(unit) && unitState(unit).phase === 'running')
      );
    });
}

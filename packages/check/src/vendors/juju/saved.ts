import { isObject } from '@stallwatch/sources/wire';
import type { Piece } from '../../piece.ts';
import {
  cliApplication,
  cliMachine,
  cliOffer,
  cliStatus,
  fields,
  mapValues,
  words,
  type Fields,
} from './cliStatus.ts';
import { missingFrom, unfinished, unlistedRelatives } from './counts.ts';
import { modelsInDocument } from './models.ts';

const MAX_DEPTH = 12;

/** One model, or a part of one, as a poll has it. */
export interface Entry {
  summary: Fields & { name?: string; controller?: string };
  status: Fields;
  faults?: { name: string; error: string }[];
  isWhole: boolean;
  /** What it is known to lack, in phrases. */
  missing: string[];
}

/** Reads a FullStatus reply, or `juju status` of any release, or some of its machines, applications or units. */
export function recognise(document: unknown, isUncut: boolean): Piece | undefined {
  const status = fields(fields(document).response ?? document);
  const model = fields(status.model);
  const name = words(status.environment) ?? words(status.model) ?? words(model.name);
  const sections = ['machines', 'applications', 'services'].filter((key) => key in status);
  const isStatus = isUncut && name !== undefined && sections.length > 0;
  const parts = isStatus ? status : partsIn(status);
  if (!parts) return modelsInDocument(document);

  const fromApi = 'cloud-tag' in model || 'status' in fields(model['model-status']);
  const modelStatus = fields(fromApi ? model['model-status'] : cliStatus(model['model-status']));
  const summary = {
    name,
    controller: words(model.controller),
    type: words(model.type),
    'cloud-tag': words(model['cloud-tag'] ?? model.cloud),
    'cloud-region': words(model.region),
    life: modelStatus.life,
    status: modelStatus.status ? modelStatus : undefined,
  };
  const machines = mapValues(parts.machines, cliMachine);
  const applications = mapValues(parts.applications ?? parts.services, cliApplication);
  const offers = mapValues(status['application-endpoints'], cliOffer);
  // `juju show-machine` has no applications.
  const isWhole = isStatus && (fromApi || sections.length > 1);
  const contents = fromApi
    ? status
    : { model: { name }, machines, applications, 'remote-applications': offers };
  const isOfMachines = isStatus && typeof status.model === 'string';
  const entry: Entry = {
    summary,
    status: contents,
    faults: faultsIn(status),
    isWhole,
    missing:
      isWhole || isOfMachines
        ? [
            ...missingFrom(contents),
            ...unlistedRelatives(contents),
            ...(fromApi ? [] : unfinished(status)),
          ]
        : ['all but an excerpt'],
  };
  return {
    what: `${isWhole ? 'the' : 'part of the'} status of ${name === undefined ? 'a Juju model' : `Juju model ${name}`}`,
    lists: { models: [entry] },
    names: isWhole ? [`${summary.controller ?? ''}:${name}`] : [],
  };
}

const hasState = (entity: Fields): boolean =>
  [
    'juju-status',
    'agent-status',
    'agent-state',
    'agent-state-info',
    'workload-status',
    'status-error',
  ].some((key) => isObject(entity[key]) || typeof entity[key] === 'string');

/** The machines, applications and units at any depth of a fragment, known by their names and their keys. */
function partsIn(fragment: Fields): Fields | undefined {
  const machines = new Map<string, Fields>();
  const applications = new Map<string, Fields & { units: Fields }>();
  const applicationCalled = (name: string) =>
    applications.get(name) ?? applications.set(name, { units: {} }).get(name);
  const visit = (map: Fields, depth: number): void => {
    for (const [key, value] of Object.entries(depth < MAX_DEPTH ? map : {})) {
      if (!isObject(value)) continue;
      const unitOf = /^([a-z][\w-]*)\/\d+$/.exec(key)?.[1];
      if (
        /^\d+(\/[a-z]+\/\d+)*$/.test(key) &&
        (hasState(value) || value['instance-id'] === 'pending')
      )
        machines.set(key, { ...value, containers: {} });
      else if (unitOf && hasState(value))
        Object.assign(applicationCalled(unitOf)?.units ?? {}, {
          [key]: { ...value, subordinates: {} },
        });
      else if ('application-status' in value || 'service-status' in value)
        Object.assign(applicationCalled(key) ?? {}, {
          ...value,
          units: applicationCalled(key)?.units,
          scale: undefined,
        });
      visit(value, depth + 1);
    }
  };
  visit(fragment, 0);
  if (machines.size + applications.size === 0) return undefined;
  return { machines: nested(machines), applications: Object.fromEntries(applications) };
}

/** Puts each container inside its host, if that is there. */
export function nested(machines: Map<string, Fields>): Fields {
  const outer = [...machines].filter(([id, machine]) => {
    const host = id.includes('/') ? machines.get(id.split('/').slice(0, -2).join('/')) : undefined;
    if (host) host.containers = Object.assign(fields(host.containers), { [id]: machine });
    return !host;
  });
  return Object.fromEntries(outer);
}

/** Where Juju gives an error in place of a status. */
function faultsIn(entity: Fields, path: string[] = []): NonNullable<Entry['faults']> {
  const error = words(entity['status-error']);
  if (error)
    return [
      {
        name: path
          .filter((key) => !key.endsWith('-status'))
          .slice(-2)
          .join(' ')
          .replace(/s /, ' '),
        error,
      },
    ];
  return Object.entries(path.length < MAX_DEPTH ? entity : {}).flatMap(([key, value]) =>
    isObject(value) ? faultsIn(value, [...path, key]) : [],
  );
}

const NESTS = ['machines', 'containers', 'applications', 'services', 'units', 'subordinates'];

/** How many machines, applications and units a status holds. */
export function nestedIn(document: unknown): number {
  const entity = fields(fields(document).response ?? document);
  let total = 0;
  for (const key of NESTS)
    for (const inner of Object.values(fields(entity[key]))) total += 1 + nestedIn(inner);
  return total;
}

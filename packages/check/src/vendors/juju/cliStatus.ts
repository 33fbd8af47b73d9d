// `juju status` as JSON or YAML, of any release, in the terms of a FullStatus reply.
import { isObject, lookUp } from '@stallwatch/sources/wire';

export type Fields = Record<string, unknown>;

export const fields = (value: unknown): Fields => (isObject(value) ? value : {});

/** YAML reads `machine: 0` and `version: 2.9` as numbers. */
export const words = (value: unknown): string | undefined =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;

export const mapValues = (value: unknown, convert: (item: Fields) => unknown): Fields =>
  Object.fromEntries(
    Object.entries(fields(value)).map(([key, item]) => [
      key,
      isObject(item) && !('status-error' in item) ? convert(item) : null,
    ]),
  );

export function cliStatus(value: unknown): Fields | undefined {
  if (!isObject(value)) return undefined;
  if ('status-error' in value) return {};
  const { current, message, since, version, life } = value;
  return {
    status: words(current) ?? '',
    info: words(message),
    since: cliTime(words(since)),
    version: words(version),
    life,
  };
}

const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';

/** `12 Jul 2023 12:36:01+03:00`, or with `--utc`, `2023-07-12 09:36:01Z`. A time with no zone is of no use. */
function cliTime(text = ''): string | undefined {
  const [, day = '', month = '', year = '', time = ''] =
    /^(\d\d?) (\w{3}) (\d{4}) (.*)$/.exec(text) ?? [];
  const number = String(MONTHS.indexOf(month) / 3 + 1).padStart(2, '0');
  const rfc3339 = year
    ? `${year}-${number}-${day.padStart(2, '0')}T${time}`
    : text.replace(' ', 'T');
  return /(Z|[+-]\d\d:\d\d)$/.test(rfc3339) ? rfc3339 : undefined;
}

function cliBase(value: unknown): Fields {
  const { name, channel } = fields(value);
  return { name, channel: typeof channel === 'number' ? channel.toFixed(2) : channel };
}

export function cliMachine(machine: Fields): Fields {
  const vote = machine['controller-member-status'];
  const isController =
    'controller-member-status' in machine || 'state-server-member-status' in machine;
  return {
    'agent-status': cliStatus(machine['juju-status']) ?? firstGenerationAgent(machine),
    'instance-status': cliStatus(machine['machine-status']) ?? {
      status: firstGenerationInstance(machine),
    },
    'modification-status': cliStatus(machine['modification-status']),
    'instance-id': words(machine['instance-id']),
    hostname: words(machine.hostname),
    constraints: machine.constraints,
    series: machine.series,
    base: cliBase(machine.base),
    'has-vote': vote === 'has-vote' || vote === 'removing-vote',
    'wants-vote': vote === 'has-vote' || vote === 'adding-vote',
    jobs: isController ? ['JobManageModel'] : [],
    containers: mapValues(machine.containers, cliMachine),
  };
}

/** Juju 1 has flat strings, and no state at all for what is pending or could not be started. */
function firstGenerationAgent(entity: Fields): Fields {
  const info = words(entity['agent-state-info']);
  const state = words(entity['agent-state']) ?? (info ? 'error' : 'pending');
  const neverStarted = state === 'down' && info?.startsWith('(error');
  return {
    status: neverStarted ? 'error' : state,
    info,
    version: words(entity['agent-version']),
    life: entity.life,
  };
}

const firstGenerationInstance = (machine: Fields): string =>
  /^(active|running|deployed)$/i.test(words(machine['instance-state']) ?? '') ? 'running' : '';

export function cliApplication(application: Fields): Fields {
  return {
    charm: words(application.charm),
    'charm-channel': words(application['charm-channel']),
    series: application.series,
    base: cliBase(application.base),
    life: application.life,
    status: cliStatus(application['application-status'] ?? application['service-status']),
    int: application.scale,
    'subordinate-to': application['subordinate-to'],
    relations: cliRelations(application.relations),
    units: mapValues(application.units, cliUnit),
  };
}

export const cliOffer = (offer: Fields): Fields => ({
  'offer-url': words(offer.url),
  life: offer.life,
  status: cliStatus(offer['application-status']),
  relations: cliRelations(offer.relations),
});

/** From Juju 3, each related application is an object and no longer a name. */
const cliRelations = (relations: unknown): Fields =>
  Object.fromEntries(
    Object.entries(fields(relations)).map(([endpoint, others]) => [
      endpoint,
      [others]
        .flat()
        .flatMap((other) => words(fields(other)['related-application'] ?? other) ?? []),
    ]),
  );

/** What a unit's one state in Juju 1 became: the agent's, and the workload's. */
const UNIT_STATES: Record<string, [string, string]> = {
  pending: ['allocating', 'waiting'],
  installed: ['executing', 'maintenance'],
  started: ['idle', 'active'],
  stopped: ['idle', 'terminated'],
  error: ['idle', 'error'],
  down: ['lost', 'unknown'],
};

function cliUnit(unit: Fields): Fields {
  const old = firstGenerationAgent(unit);
  const state = words(old.status) ?? '';
  const [agent, workload] = lookUp(UNIT_STATES, state) ?? [state, state];
  const current = cliStatus(unit['juju-status'] ?? unit['agent-status']);
  return {
    'agent-status': current
      ? { ...current, life: current.life ?? unit.life }
      : { ...old, status: 'workload-status' in unit && !('agent-state' in unit) ? 'idle' : agent },
    'workload-status': cliStatus(unit['workload-status']) ?? { status: workload, info: old.info },
    machine: words(unit.machine),
    'provider-id': words(unit['provider-id']),
    subordinates: mapValues(unit.subordinates, cliUnit),
  };
}

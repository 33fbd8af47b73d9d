// The lists of Nova's and Cinder's services, Neutron's agents and Nova's hypervisors.
import { groupBy, listOf, type Observation } from '@stallwatch/core';
import { agentState } from '@stallwatch/sources/openstack/statuses';
import { isObject } from '@stallwatch/sources/wire';
import { merged, NO_ID, type Piece } from '../../piece.ts';

type Row = Record<string, unknown>;

const COMPUTE = 'nova-compute';
const YES = /^(?::-\)|true|up)$/i;

const textOf = (cell: unknown): string | undefined =>
  typeof cell === 'string' || typeof cell === 'boolean' ? String(cell) : undefined;

/** A row with the clients' labels or the API's keys, as the source has a service. */
function serviceOf(row: Row): Row | undefined {
  const cells = new Map(
    Object.entries(row).map(([label, cell]) => [label.toLowerCase().replaceAll(' ', '_'), cell]),
  );
  const cell = (key: string): string | undefined => textOf(cells.get(key));
  const hypervisor = cell('hypervisor_hostname');
  const [binary, host] = [cell('binary') ?? (hypervisor && COMPUTE), cell('host') ?? hypervisor];
  if (!binary || !host) return undefined;
  if (cells.has('alive')) {
    const isEnabled = YES.test(cell('admin_state_up') ?? cell('state') ?? 'up');
    return {
      api: 'neutron',
      binary,
      host,
      ...agentState(isEnabled, YES.test(cell('alive') ?? '')),
    };
  }
  const api = /^(nova|cinder)-/.exec(binary)?.[1];
  if (!api || !cells.has('state')) return undefined;
  const uuid = hypervisor ? undefined : cell('id')?.replaceAll(' ', '');
  return {
    ...{ api, binary, host, id: uuid?.includes('-') ? uuid : undefined, zone: cell('zone') },
    ...{ status: cell('status') ?? 'enabled', state: cell('state') },
    forced_down: YES.test(cell('forced_down') ?? '') || undefined,
    disabled_reason: cells.has('disabled_reason') ? (cell('disabled_reason') ?? null) : undefined,
  };
}

/** Unset unless every row is a service. Manila's and Heat's lists look alike, and are not judged. */
export function servicesIn(rows: unknown[], what: string): Piece | undefined {
  const services = rows
    .filter(isObject)
    .map(serviceOf)
    .filter((one) => one !== undefined);
  if (services.length === 0 || services.length < rows.length) return undefined;
  const unexplained = services.filter(
    (one) =>
      one.binary === COMPUTE &&
      one.status === 'disabled' &&
      one.state === 'up' &&
      one.disabled_reason === undefined,
  );
  return {
    what,
    lists: { services },
    names: services.map(keyOf),
    doubts:
      unexplained.length > 0
        ? [
            `It does not show whether a person disabled these hosts, or Nova after a fault: ${listOf(unexplained.map(({ host }) => String(host)))}. Check \`openstack compute service list --long\` too.`,
          ]
        : [],
  };
}

const keyOf = ({ binary, host }: Row): string => `${String(binary)}@${String(host)}`;

const STAND_IN = `${NO_ID} on `;
const HOST = 'OS-EXT-SRV-ATTR:host';

/**
 * The source learns of a hypervisor from the servers on it. So each that is down gets a server as
 * a stand-in, which `withoutStandIns` takes out again.
 */
export function withServices(servers: unknown[], pieces: Piece[]): object {
  // Each cell can have a conductor on the same host.
  const services = merged(pieces, 'services', (one) => one.id ?? keyOf(one)).filter(isObject);
  const down = new Map(
    services
      .filter((one) => one.binary === COMPUTE && one.status === 'enabled' && one.state === 'down')
      .map((one) => [one.host, { host_status: one.forced_down ? 'DOWN' : 'UNKNOWN' }]),
  );
  const standIns = [...down.keys()].map((host) => {
    const id = `${STAND_IN}${String(host)}`;
    return { id, name: id, status: 'ACTIVE', [HOST]: host };
  });
  return {
    servers: [...servers, ...standIns].map((one) =>
      isObject(one) ? { ...one, ...down.get(one[HOST]) } : one,
    ),
    controlPlane: Object.fromEntries(
      [...groupBy(services, ({ api }) => String(api))].map(([api, some]) => [
        api,
        { services: some },
      ]),
    ),
  };
}

export const withoutStandIns = (observed: Observation[]): Observation[] =>
  observed.filter(({ ref }) => !ref?.startsWith(STAND_IN));

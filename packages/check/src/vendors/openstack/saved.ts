import { POWER_WORDS } from '@stallwatch/sources/openstack/statuses';
import { isObject } from '@stallwatch/sources/wire';
import { isListOf, merged, NO_ID, type Piece } from '../../piece.ts';
import { servicesIn, withoutStandIns, withServices } from './services.ts';

/** Reads Nova's own replies, and `openstack server list --long` or `server show` with `-f json`. */
export function recognise(document: unknown): Piece | undefined {
  const servers = serversIn(document);
  if (servers)
    return { what: 'OpenStack servers', lists: { servers }, doubts: nextPageIn(document) };
  const list = isObject(document)
    ? (document.services ?? document.agents ?? document.hypervisors)
    : document;
  return Array.isArray(list) ? servicesIn(list, 'OpenStack services') : undefined;
}

const nextPageIn = (document: unknown): string[] =>
  isObject(document) && isListOf(document.servers_links, 'href')
    ? ['Nova’s reply is one page of a longer list. Check `openstack server list --long -f json`.']
    : [];

function serversIn(document: unknown): unknown[] | undefined {
  if (isObject(document) && Array.isArray(document.servers)) return document.servers as unknown[];
  if (isObject(document) && isObject(document.server)) return [document.server];
  const list = isObject(document) ? [document] : document;
  if (isListOf(list, 'id', 'status', 'OS-EXT-STS:task_state')) return list.map(fromShow);
  if (!isListOf(document, 'ID', 'Name', 'Status', 'Networks')) return undefined;
  return (document as unknown[]).map((row) => (isObject(row) ? fromClient(row) : row));
}

export const nestedIn = (document: unknown): number =>
  isObject(document) && Array.isArray(document.servers) ? document.servers.length : 0;

/** A list has no faults, so it takes none away from what `server show` told of a server that is still in error. */
export function complete(pieces: Piece[]): object {
  const servers = merged(pieces, 'servers', ({ id }) => id).map((server) =>
    isObject(server) && server.status === 'ACTIVE' ? { ...server, fault: undefined } : server,
  );
  return { ...withServices(servers, pieces), notes: { amend: withoutStandIns } };
}

/** `server show` renames two of Nova's fields. */
export const fromShow = (row: unknown): unknown =>
  isObject(row)
    ? {
        tenant_id: row.project_id,
        metadata: metadataIn(row.properties),
        ...row,
        flavor: flavorIn(row.flavor),
        'OS-EXT-STS:power_state': powerIn(row['OS-EXT-STS:power_state']),
      }
    : row;

export const fromClient = (row: Record<string, unknown>): object => ({
  id: row.ID ?? `${NO_ID}${String(row.Name)}`,
  name: row.Name,
  status: row.Status,
  tenant_id: row['Project ID'] ?? row['Tenant ID'],
  'OS-EXT-STS:task_state': row['Task State'] === 'None' ? null : row['Task State'],
  'OS-EXT-STS:power_state': powerIn(row['Power State']),
  addresses: row.Networks,
  'OS-EXT-AZ:availability_zone': row['Availability Zone'],
  'OS-EXT-SRV-ATTR:host': row.Host === 'None' ? null : row.Host,
  host_status: row['Host Status'],
  image: row['Image Name'],
  flavor: flavorIn(row['Flavor Name'] ?? row.Flavor),
  metadata: metadataIn(row.Properties),
});

/** The clients print a flavor as `small`, or as `small (ID)`. */
const flavorIn = (cell: unknown): unknown =>
  typeof cell === 'string'
    ? { original_name: cell.replace(/ \([^()]*\)$/, '') || undefined }
    : cell;

/** The clients print a power state as its number or as a word, such as `Running`. */
function powerIn(cell: unknown): unknown {
  if (typeof cell !== 'string') return cell;
  const known = Object.entries(POWER_WORDS).find((names) => names.includes(cell.toUpperCase()));
  return known && Number(known[0]);
}

/** Tables have `key='value', key='value'`, or a Python or JSON map. */
const metadataIn = (properties: unknown): unknown =>
  typeof properties === 'string'
    ? Object.fromEntries(
        [...properties.matchAll(/([\w-]{1,255})["']?(?:=|: )u?["']([^"']*)["']/g)].map(
          ([, key = '', value]) => [key, value],
        ),
      )
    : properties;

import { isListOf, isObject } from '../wire.ts';

/** Reads Nova's own replies, and `openstack server list --long` or `server show` with `-f json`. */
export function recognise(document: unknown): { servers: unknown[] } | undefined {
  if (isObject(document) && Array.isArray(document.servers)) return { servers: document.servers };
  if (isObject(document) && isObject(document.server)) return { servers: [document.server] };
  const list = isObject(document) ? [document] : document;
  if (isListOf(list, 'id', 'status', 'OS-EXT-STS:task_state'))
    return { servers: list.map(fromShow) };
  if (!isListOf(document, 'ID', 'Name', 'Status', 'Networks')) return undefined;
  return { servers: (document as unknown[]).map((row) => (isObject(row) ? fromClient(row) : row)) };
}

export const nestedIn = (document: unknown): number =>
  isObject(document) && Array.isArray(document.servers) ? document.servers.length : 0;

/** Of two records of one server the later counts, so those that have a fault go last. */
export function complete({ servers = [] }: Record<string, unknown[]>): object {
  const rank = (server: unknown): number => Number(isObject(server) && isObject(server.fault));
  return { servers: servers.toSorted((a, b) => rank(a) - rank(b)) };
}

/** `server show` renames two of Nova's fields. */
const fromShow = (row: unknown): unknown =>
  isObject(row) ? { tenant_id: row.project_id, metadata: metadataIn(row.properties), ...row } : row;

const fromClient = (row: Record<string, unknown>): object => ({
  id: row.ID,
  name: row.Name,
  status: row.Status,
  tenant_id: row['Project ID'],
  'OS-EXT-STS:task_state': row['Task State'] === 'None' ? null : row['Task State'],
  'OS-EXT-AZ:availability_zone': row['Availability Zone'],
  'OS-EXT-SRV-ATTR:host': row.Host === 'None' ? null : row.Host,
  host_status: row['Host Status'],
  image: row['Image Name'],
  metadata: metadataIn(row.Properties),
});

/** Old clients print `key='value', key='value'`. */
const metadataIn = (properties: unknown): unknown =>
  typeof properties === 'string'
    ? Object.fromEntries(
        [...properties.matchAll(/([\w-]+)='([^']*)'/g)].map(([, key = '', value]) => [key, value]),
      )
    : properties;

// Finds an API in Keystone's catalog.
import { listOf, unique } from '@stallwatch/core';
import { RemoteError } from '@stallwatch/runtime';
import { joinUrl } from '../rest.ts';
import type { Cloud } from './clouds.ts';
import type { Endpoint, Token } from './keystone.ts';

const regionOf = (endpoint: Endpoint): string => endpoint.region_id ?? endpoint.region ?? '';

const endpointsOf = ({ catalog }: Token, wanted: string): Endpoint[] =>
  catalog?.find(({ type }) => type === wanted)?.endpoints ?? [];

/** The one endpoint of an API that the login's region and interface choose. */
export function endpointFor(
  { type, name }: { type: string; name: string },
  token: Token,
  { region, interface: wanted }: Cloud,
): Endpoint {
  const endpoints = endpointsOf(token, type);
  const fitting = endpoints.filter(
    (endpoint) => endpoint.interface === wanted && (!region || regionOf(endpoint) === region),
  );
  if (fitting[0] && unique(fitting.map(regionOf)).length === 1) return fitting[0];
  throw new RemoteError(
    fitting.length > 0
      ? `${name} is in several regions`
      : `the catalog has no ${wanted} endpoint for ${name}${region ? ` in ${region}` : ''}`,
    `Set \`region\` and \`interface\`. The regions are ${listOf(unique(endpoints.map(regionOf))) || 'none'}.`,
  );
}

export interface NovaSession {
  project: NonNullable<Token['project']>;
  /** The others are unset if the catalog has none beside Nova. */
  urls: { nova: string; neutron?: string; cinder?: string; placement?: string };
}

export function besideNova(token: Token, cloud: Cloud): NovaSession {
  // Nova would answer an unscoped token with an empty list, as if every server were deleted.
  if (!token.project)
    throw new RemoteError('the login names no project', 'Set `project_name` or `project_id`.');
  const nova = endpointFor({ type: 'compute', name: 'Nova' }, token, cloud);
  const beside = (...types: string[]): string | undefined =>
    types
      .flatMap((type) => endpointsOf(token, type))
      .find((one) => one.interface === nova.interface && regionOf(one) === regionOf(nova))?.url;
  const cinder = beside('volumev3', 'block-storage');
  return {
    project: token.project,
    urls: {
      nova: withVersion(nova.url, 'v2.1'),
      neutron: beside('network')?.replace(/\/v2\.0\/?$/, ''),
      placement: beside('placement'),
      cinder: cinder && withVersion(cinder, 'v3'),
    },
  };
}

/** A catalog may name an API's root, and leave the version to the client. */
const withVersion = (url: string, version: string): string =>
  /[^/]\/v\d+(\.\d+)?(\/|$)/.test(url) ? url : joinUrl(url, version).href;

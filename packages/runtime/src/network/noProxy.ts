import { BlockList, isIP } from 'node:net';

const LOOPBACK = 'localhost 127.0.0.0/8 ::1 0.0.0.0 ::';

/** A URL's host as sockets take it, which for IPv6 is without the brackets. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

export const isSecure = (url: URL): boolean => /^(https|wss):$/.test(url.protocol);

export const portOf = (url: URL): number => Number(url.port || (isSecure(url) ? 443 : 80));

/** Whether `url` is on this machine, or fits an entry of NO_PROXY. A name is never resolved for this. */
export function bypassesProxy(url: URL, noProxy: string): boolean {
  const host = hostOf(url).replace(/\.$/, '');
  return `${LOOPBACK} ${noProxy}`
    .toLowerCase()
    .split(/[\s,]+/)
    .some((entry) => {
      // In a bare IPv6 address, the last colon does not introduce a port.
      const [, pattern = entry, port] =
        /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
      if (port && Number(port) !== portOf(url)) return false;
      return pattern === '*' || (isIP(host) ? inRange(host, pattern) : inDomain(host, pattern));
    });
}

function inDomain(host: string, pattern: string): boolean {
  const domain = pattern.replace(/^\*?\.|\.$/g, '');
  return domain !== '' && `.${host}`.endsWith(`.${domain}`);
}

function inRange(address: string, pattern: string): boolean {
  const [, base = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(pattern) ?? [];
  const bits = isIP(base) === 4 ? 32 : 128;
  if (!isIP(base) || Number(prefix) > bits) return false;
  const range = new BlockList();
  range.addSubnet(base, Number(prefix ?? bits), familyOf(base));
  return range.check(address, familyOf(address));
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');

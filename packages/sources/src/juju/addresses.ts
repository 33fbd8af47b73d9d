import { isIP } from 'node:net';
import type { TlsOptions } from '@stallwatch/runtime';
import { z } from 'zod';
import { isMalformed, lenient, text } from '../wire.ts';

const MAX_LEARNED = 16;

/** From here, these would lead to our own machine or its link, and not to the controller. */
const LOCAL_SCOPES = ['local-machine', 'link-local'];

const hostPortSchema = z.object({
  value: z.union([z.ipv4(), z.ipv6(), z.hostname()]),
  port: z.int().min(1).max(65_535),
  scope: text,
});

/** The addresses of each of the controller's machines, as a login gives them. */
export const serversSchema = z.array(z.array(lenient(hostPortSchema))).catch([]);

export interface Address {
  /** `host:port` */
  endpoint: string;
  tls: TlsOptions;
}

/** Where the controller can be reached: the configured endpoints, and those that it has told us. */
export class Addresses {
  /** The endpoint to dial first. */
  preferred: string | undefined;
  readonly #configured: Address[];
  #learned: Address[] = [];
  /** The endpoints of each machine. */
  #machines: string[][] = [];

  constructor(endpoints: string[], tls: TlsOptions) {
    this.#configured = endpoints.map((endpoint) => ({ endpoint, tls }));
  }

  /** The configured ones come first. None is on the same machine as one that has `failed`. */
  except(failed: string[]): Address[] {
    const skipped = this.onSameMachines(failed);
    return [...this.#configured, ...this.#learned].filter(({ endpoint }) => !skipped.has(endpoint));
  }

  onSameMachines(endpoints: string[]): Set<string> {
    const machines = this.#machines.filter((all) => all.some((one) => endpoints.includes(one)));
    return new Set([...endpoints, ...machines.flat()]);
  }

  /** A learned address must show a certificate for the same name as the server that told us of it. */
  learn(servers: z.infer<typeof serversSchema>, from: Address): void {
    const servername = from.tls.servername ?? hostNameOf(from.endpoint);
    // Without that check, whoever has such an address on our network would be sent the password.
    if (!from.tls.rejectUnauthorized || !servername) return;
    const machines = servers.map((addresses) =>
      addresses.flatMap((one) =>
        isMalformed(one) || LOCAL_SCOPES.includes(one.scope ?? '')
          ? []
          : `${isIP(one.value) === 6 ? `[${one.value}]` : one.value}:${one.port}`,
      ),
    );
    // Each machine's first address goes before any second one, so that `MAX_LEARNED` leaves no machine out.
    const endpoints = machines
      .flatMap((all) => all.map((endpoint, rank) => ({ endpoint, rank })))
      .sort((a, b) => a.rank - b.rank)
      .map(({ endpoint }) => endpoint);
    if (endpoints.length === 0) return;
    // Every machine may list the same address, such as a container bridge's, which then tells none apart.
    const isUnique = (one: string): boolean =>
      endpoints.indexOf(one) === endpoints.lastIndexOf(one);
    this.#machines = machines.map((all) => all.filter(isUnique));
    this.#learned = [...new Set(endpoints)]
      .filter((endpoint) => !this.#configured.some((one) => one.endpoint === endpoint))
      .slice(0, MAX_LEARNED)
      .map((endpoint) => ({ endpoint, tls: { ...from.tls, servername } }));
  }
}

function hostNameOf(endpoint: string): string | undefined {
  const { hostname } = new URL(`wss://${endpoint}`);
  return isIP(hostname) || hostname.startsWith('[') ? undefined : hostname;
}

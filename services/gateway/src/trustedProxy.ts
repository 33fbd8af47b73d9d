import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { z } from 'zod';
import { HttpError } from './httpError.ts';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function rangeIn(text: string): { address: string; bits: number } | undefined {
  const [, address = '', length] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const most = familyOf(address) === 'ipv6' ? 128 : 32;
  const bits = Number(length ?? most);
  // A length of 0 is every address, and would let anybody say who they are.
  return isIP(address) && bits > 0 && bits <= most ? { address, bits } : undefined;
}

export const trustedProxySchema = z.strictObject({
  from: z
    .array(
      z
        .string()
        .refine(
          (text) => rangeIn(text) !== undefined,
          "write the proxy's address or range, such as 127.0.0.1 or 10.0.4.0/28",
        ),
    )
    .min(1)
    .describe(
      'A list of the addresses or ranges from which the proxy connects. From any other, the header is ignored',
    ),
  userHeader: z
    .string()
    .regex(
      /^(?!(?:[Aa]uthorization|[Cc]ookie)$)[\w-]+$/,
      "write the header that holds the user's name, such as X-Forwarded-User",
    )
    .describe('The header in which the proxy names the user. Every user that it names may read'),
  admins: z
    .array(z.string().min(1))
    .default([])
    .describe(
      "A list of the users who may also do what `tokens.admin` may, exactly as the proxy names them. `'*'` is every user",
    ),
});
export type TrustedProxyConfig = z.infer<typeof trustedProxySchema>;

export interface User {
  name: string;
  isAdmin: boolean;
}

/** A reverse proxy that signs people in, and names them to us in a header. */
export class TrustedProxy {
  readonly #from = new BlockList();

  constructor(private readonly config: TrustedProxyConfig) {
    for (const { address, bits } of config.from.flatMap((text) => rangeIn(text) ?? []))
      this.#from.addSubnet(address, bits, familyOf(address));
  }

  /** It goes by the connection's own address, since anybody can write X-Forwarded-For. */
  userOf(request: IncomingMessage): User | undefined {
    const { userHeader, admins } = this.config;
    const [value, another] = request.headersDistinct[userHeader.toLowerCase()] ?? [];
    if (value === undefined || !this.#isFromProxy(request)) return undefined;
    // A proxy that adds its header to the visitor's own would let them choose their name.
    if (another !== undefined)
      throw new HttpError(400, `${userHeader} came twice. Make the proxy replace that header.`);
    // Node reads a header as Latin-1, and proxies send a name such as José in UTF-8.
    const bytes = Buffer.from(value, 'latin1');
    const name = isUtf8(bytes) ? bytes.toString() : value;
    return name ? { name, isAdmin: admins.includes(name) || admins.includes('*') } : undefined;
  }

  /** What to check, for a request that has no user. */
  adviceFor(request: IncomingMessage): string {
    return this.#isFromProxy(request)
      ? `The proxy named no user in ${this.config.userHeader}.`
      : `To sign in, go through the proxy: ${request.socket.remoteAddress ?? 'this address'} is not in \`trustedProxy.from\`.`;
  }

  #isFromProxy({ socket: { remoteAddress } }: IncomingMessage): boolean {
    return remoteAddress !== undefined && this.#from.check(remoteAddress, familyOf(remoteAddress));
  }
}

import { codeOf, messageOf, plain, StallwatchError, truncate, type Fault } from '@stallwatch/core';
import { redact } from '../telemetry/secrets.ts';

/** `CALL_REFUSED`: the server was reached, and answered a call with an error. */
type RemoteErrorCode = 'REMOTE_FAILED' | 'CALL_REFUSED';

interface RemoteErrorOptions extends ErrorOptions {
  code?: RemoteErrorCode;
  /** How long the server asked us to wait. */
  retryAfterMs?: number;
}

/** Something that a server did or failed to do, with what the operator should check. */
export class RemoteError extends StallwatchError<RemoteErrorCode> {
  readonly retryAfterMs: number | undefined;

  constructor(
    message: string,
    readonly hint?: string,
    { code = 'REMOTE_FAILED', retryAfterMs, ...options }: RemoteErrorOptions = {},
  ) {
    super(code, message, options);
    this.retryAfterMs = retryAfterMs;
  }
}

const HINTS: [RegExp, string][] = [
  [
    /ECONNREFUSED|ENOENT/,
    'Nothing listens there. Check the address and port, and that the server is up.',
  ],
  [/ENOTFOUND|EAI_AGAIN/, 'The name does not resolve. Check its spelling, and DNS.'],
  [/ALTNAME/, 'The certificate is for another name. Use that name, or set `tls.serverName`.'],
  [
    /CERTIFICATE_REQUIRED|BAD_CERTIFICATE/,
    'The server wants a client certificate. Set `tls.cert` and `tls.key`.',
  ],
  [/CERT_HAS_EXPIRED/, "The server's certificate has expired. Renew it."],
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET)|CERT_SIGNATURE/,
    'The certificate is not trusted. Give its authority as `tls.ca`.',
  ],
  [
    /WRONG_VERSION|EPROTO|PACKET_LENGTH/,
    'The server does not speak TLS on that port. Try http://.',
  ],
  [
    /TIME(D)?OUT|EHOSTUNREACH|ENETUNREACH/,
    'Check the address and any firewall on the way, or raise `timeout`.',
  ],
];

/** Turns any error into a message and a hint for the operator, with secrets redacted. */
export function faultOf(error: unknown): Fault {
  const text = truncate(plain(redact(messageOf(error))), 500);
  if (error instanceof RemoteError) return { error: text, hint: error.hint };
  // Our messages say what to do. A hint for the cause could mislead: ENOENT may be a missing file.
  if (error instanceof StallwatchError) return { error: text };
  const code = codeOf(error) ?? '';
  return { error: text || code, hint: HINTS.find(([pattern]) => pattern.test(code))?.[1] };
}

export const describeFault = ({ error, hint }: Fault): string =>
  hint ? `${error.replace(/\.$/, '')}. ${hint}` : error;

/** Any failure as one line for the operator: what happened, and what to do. */
export const describeError = (error: unknown): string => describeFault(faultOf(error));

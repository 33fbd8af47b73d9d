import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { codeOf, messageOf, UserError } from '@stallwatch/core';
import { z } from 'zod';

/** Certificates and keys are given as a file's path, or as PEM text. */
export const tlsSchema = z
  .strictObject({
    ca: z.string().describe("The authority to trust, in place of Node's"),
    cert: z.string().describe('A client certificate'),
    key: z.string().describe('Its private key'),
    serverName: z
      .string()
      .describe("The name that the server's certificate must have, if that is not its host"),
    insecure: z
      .boolean()
      .describe('`true` accepts any certificate, and so gives your credentials to whoever answers'),
  })
  .partial();
export type TlsConfig = z.infer<typeof tlsSchema>;

export interface TlsOptions {
  ca?: string;
  cert?: string;
  key?: string;
  servername?: string;
  rejectUnauthorized: boolean;
}

export function tlsOptions({ ca, cert, key, serverName, insecure }: TlsConfig = {}): TlsOptions {
  return {
    ...(ca && { ca: readPem(ca) }),
    ...(cert && { cert: readPem(cert) }),
    ...(key && { key: readPem(key) }),
    ...(serverName && { servername: serverName }),
    rejectUnauthorized: !insecure,
  };
}

export interface Certificate {
  cert: string;
  key: string;
}

/** Reads what a server presents, and checks that it can be used. */
export function serverCertificate(tls: Certificate): Certificate {
  const certificate = { cert: readPem(tls.cert), key: readPem(tls.key) };
  try {
    createSecureContext(certificate);
    return certificate;
  } catch (error) {
    throw new UserError(
      `\`tls\` cannot be used (${codeOf(error) ?? 'not PEM'}). Give a certificate as \`cert\`, and its own key as \`key\`.`,
      { cause: error },
    );
  }
}

function readPem(pathOrText: string): string {
  if (pathOrText.includes('-----BEGIN')) return pathOrText;
  try {
    return readFileSync(pathOrText, 'utf8');
  } catch (error) {
    // A long value may be a private key that was pasted wrongly. Node's error quotes it, and so is
    // not kept as the cause.
    const name = pathOrText.length < 200 ? pathOrText : 'the value given';
    throw new UserError(
      `Cannot read ${name} (${codeOf(error) ?? messageOf(error)}). Under \`tls\`, give a readable PEM file or PEM text.`,
    );
  }
}

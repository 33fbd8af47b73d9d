import { readFileSync } from 'node:fs';
import { keepSecret, tryParseJson } from '@stallwatch/runtime';
import { z } from 'zod';

const jarSchema = z.array(
  z.object({ Name: z.string(), Value: z.string(), Domain: z.string(), Expires: z.string() }),
);

/** A macaroon and its discharges. The signature's key depends on the format's version. */
const macaroonsSchema = z
  .array(z.looseObject({ signature: z.string().optional(), s64: z.string().optional() }))
  .min(1);

/**
 * The logins in one of the Juju client's cookie jars that have not expired. A jar can also hold
 * those of an identity provider or a charm store, so only the ones for `hosts` are taken.
 */
export function macaroonsIn(path: string, hosts: string[], now: number): unknown[] {
  return cookiesIn(path)
    .filter(({ Name, Domain }) => Name.startsWith('macaroon-') && hosts.includes(Domain))
    .filter(({ Expires }) => Date.parse(Expires) > now)
    .flatMap(({ Value }) => {
      const json = tryParseJson(Buffer.from(keepSecret(Value), 'base64').toString());
      const macaroons = macaroonsSchema.safeParse(json).data;
      for (const { signature, s64 } of macaroons ?? []) keepSecret(signature ?? s64 ?? '');
      return macaroons ? [macaroons] : [];
    });
}

/** Juju's client also takes a jar that is missing or damaged for an empty one. */
function cookiesIn(path: string): z.infer<typeof jarSchema> {
  try {
    return jarSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return [];
  }
}

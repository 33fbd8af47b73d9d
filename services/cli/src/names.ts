import { listOf, plain, UserError } from '@stallwatch/core';
import { nearest } from '@stallwatch/runtime';
import { z } from 'zod';

/** Refuses the first of `names` that is not known, and says which was probably meant. */
export function requireKnown(what: string, names: string[], known: readonly string[]): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const guess = nearest(unknown, known);
  const choice =
    known.length > 0 ? `Choose from ${listOf(known, 30)}.` : 'Add it to the configuration.';
  throw new UserError(
    `There is no ${what} "${unknown}". ${guess ? `Did you mean "${guess}"?` : choice}`,
  );
}

const candidatesSchema = z.object({
  candidates: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      kind: z.string(),
      source: z.string(),
      scope: z.string(),
    }),
  ),
});

/** Rethrows the error for an ambiguous name, with the candidates listed in its message. */
export function listCandidates(error: unknown): never {
  const found = error instanceof UserError && candidatesSchema.safeParse(error.details).data;
  if (!found) throw error;
  const lines = found.candidates.map(
    ({ id, name, kind, source, scope }) =>
      `  ${plain(`${id} (${kind} ${name}${scope && ` in ${scope}`}, from ${source})`)}`,
  );
  throw new UserError([error.message, ...lines].join('\n'), { cause: error });
}

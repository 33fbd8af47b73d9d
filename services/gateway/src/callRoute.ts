import { DamagedStore, parseInput } from '@stallwatch/core';
import { CHECKSUM_SUBJECT, requireUndamaged } from '@stallwatch/store';
import type { Context, Route } from './route.ts';

/**
 * Runs a route, unless the tables are damaged: it could then report no alerts when there are some.
 */
export async function callRoute<Output>(
  route: Pick<Route<unknown, Output>, 'input' | 'despiteDamage' | 'handle'>,
  input: unknown,
  context: Context,
): Promise<Output> {
  const parsed = parseInput(route.input, input);
  if (!route.despiteDamage) await requireUndamaged(context.db);
  try {
    return await route.handle(parsed, context);
  } catch (error) {
    if (!(error instanceof DamagedStore)) throw error;
    const text = error.message;
    context.problems.raise({
      subject: CHECKSUM_SUBJECT,
      kind: 'mishap',
      title: 'met damaged data',
      text,
    });
    throw error;
  }
}

import { DamagedStore, SECOND } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { CHECKSUMS, findDamage, type Database } from '@stallwatch/store';
import { parseInput, Refusal, type Context, type Route } from './route.ts';

/** A page makes many requests at once, and one look at the tables does for them all. */
const TRUSTED_FOR = 5 * SECOND;
const foundWholeAt = new WeakMap<Database, number>();

/** Runs a route, unless damaged tables would have it say that there are no alerts when there are. */
export async function callRoute(route: Route, input: unknown, context: Context): Promise<unknown> {
  const parsed = parseInput(route.input, input);
  try {
    if (!route.despiteDamage) await requireWhole(context.db);
    return await route.handle(parsed, context);
  } catch (error) {
    if (!(error instanceof DamagedStore)) throw error;
    const text = error.message;
    context.problems.raise({ subject: CHECKSUMS, kind: 'mishap', title: 'met damaged data', text });
    throw new Refusal(503, text);
  }
}

export async function requireWhole(db: Database): Promise<void> {
  if (monotonic() - (foundWholeAt.get(db) ?? -Infinity) < TRUSTED_FOR) return;
  const damage = (await findDamage(db)).find(({ misleads }) => misleads);
  if (damage) throw new Refusal(503, damage.text);
  foundWholeAt.set(db, monotonic());
}

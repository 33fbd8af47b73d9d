import { compareText, type Pending } from '@stallwatch/core';
import { type Engine } from '@stallwatch/rules';
import { mapPaced } from '@stallwatch/runtime/pace';

/** The trouble that has no alert yet, the soonest due first. While 5,000 machines deploy, that takes a second. */
export async function pendingIn(engines: Engine[]): Promise<Pending[]> {
  const found = [];
  for (const engine of engines) found.push(await mapPaced(engine.pending(), (some) => some));
  return found.flat(2).sort((a, b) => compareText(a.dueAt, b.dueAt));
}

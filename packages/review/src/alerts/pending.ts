import { compareText, type Pending } from '@stallwatch/core';
import { Subject, type Engine } from '@stallwatch/rules';
import { flatMapPaced } from '@stallwatch/runtime/pace';

/** The rules word this many alerts in a few tens of milliseconds. */
const AT_ONCE = 200;

/** The trouble that has no alert yet, the soonest due first. */
export async function pendingIn(engines: Engine[]): Promise<Pending[]> {
  const found = [];
  for (const engine of engines)
    found.push(
      engine.pendingRules().length <= AT_ONCE ? engine.pending() : await bySubject(engine),
    );
  return found.flat().sort((a, b) => compareText(a.dueAt, b.dueAt));
}

/** While 5,000 machines deploy, `engine.pending()` would hold the alerter's thread for a second. */
const bySubject = (engine: Engine): Promise<Pending[]> =>
  flatMapPaced(engine.site.all(), ({ id, subject }) => {
    const led = id === subject && Subject.of(engine.site, id);
    return led ? engine.verdictOn(led).pending : [];
  });

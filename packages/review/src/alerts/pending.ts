import { compareText, Subject, type Pending } from '@stallwatch/core';
import { type Engine } from '@stallwatch/rules';
import { flatMapPaced } from '@stallwatch/runtime/pace';

/** Up to this many pending alerts are described in one go, which takes a few tens of milliseconds. */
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
  flatMapPaced(engine.site.all(), (record) => {
    const led = record.id === record.subject && Subject.of(engine.site, record);
    return led ? engine.verdictOn(led).pending : [];
  });

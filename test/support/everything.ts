import { project, same, Site } from '@stallwatch/core';
import { Engine } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';

/**
 * Folds `events` twice: with the usual engine, and with one that evaluates every subject at every event.
 * Gives the first event at which their alerts differ, and how many changes of alerts there were.
 */
export function compareWithEverything(events) {
  const site = new Site('default', VENDORS);
  const touched = new Engine(site);
  let { engine: saved } = touched.save();
  let changes = 0;
  for (const [index, event] of events.entries()) {
    // An engine that is given only troubles does not know what has changed, and so looks at everything.
    // Without `release` it would also take each event for an upgrade.
    const { troubles, release, readers } = saved.sections;
    const everything = new Engine(site, {
      engine: { version: saved.version, sections: { troubles, release, readers } },
    });
    const step = project(site, event);
    if (!step) continue;
    const [actual, expected] = [touched.react(step), everything.react(step)];
    if (!same(actual, expected))
      return { changes, difference: { index, type: event.type, actual, expected } };
    changes += actual.length;
    saved = everything.save().engine;
  }
  return { changes };
}

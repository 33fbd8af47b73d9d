import { key, MINUTE, type Machine, type Site, type SourceState } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { kindOf, sentences, vendor } from '../wording.ts';

export const instanceOrphaned: Rule = {
  name: 'instance-orphaned',
  after: 30 * MINUTE,
  curedByRemoval: true,
  findsWell: true,
  check(subject, site) {
    const instance = subject.provider('provisioning', 'running', 'stopped');
    const uuid = instance?.owner?.scope;
    if (!instance || !uuid || subject.orchestrator()) return undefined;
    // A migrated model can be listed by two controllers. Its instances are tagged with the one that has it now.
    const scope = site
      .withKey(key.scope(uuid), 'scope')
      .find(({ source }) => mayHaveMade(site.sources.get(source), instance));
    const isScope = (id: string): boolean => id.endsWith(`/${uuid}`);
    const controller = scope ? undefined : allSeeingController(site, instance);
    const maker = scope ?? (controller && site.sourceRecord(controller.name));
    if (!maker || controller?.excluded.some(isScope)) return undefined;
    // A malformed record that the poll skipped may be that scope, or the machine that claims this instance.
    const skippedSome = scope
      ? scope.partial
      : (controller?.incomplete ?? controller?.unknown.some(isScope));
    const isLeftBehind = !scope || scope.phase === 'gone';
    const noun = scope?.kind ?? 'model';
    return {
      about: instance,
      witnesses: [instance, maker],
      tentative: skippedSome ? 'doubtful' : undefined,
      cause: () =>
        isLeftBehind
          ? {
              key: `left by ${uuid}`,
              strength: 'named',
              title: `${kindOf({ kind: noun })} ${scope?.name ?? uuid} left instances behind`,
            }
          : undefined,
      explain: () => ({
        summary: `${vendor(site, instance)} holds ${instance.name} for ${vendor(site, maker)}, but no machine claims it.`,
        cause: sentences(
          `It was made for ${instance.owner?.machine ?? `${noun} ${scope?.name ?? uuid}`}`,
          isLeftBehind
            ? `That ${noun} no longer exists, and was probably destroyed by force`
            : `${kindOf(scope)} ${scope.name} does not use it, so it was probably left by a forced removal or a failed attempt`,
          subject.agent('running') && 'It still sends heartbeats, and may be doing work',
        ),
        suggestion: [
          command(site, instance, 'inspect'),
          commentedOut('Only if nothing on it is needed', command(site, instance, 'release')),
        ],
      }),
    };
  },
};

function mayHaveMade(source: SourceState | undefined, { owner }: Machine): boolean {
  const controller = source?.coverage?.controller;
  return !controller || !owner?.controller || controller === owner.controller;
}

/** The source that made `instance`, if it lists every scope that it has. */
const allSeeingController = (site: Site, { owner }: Machine): SourceState | undefined =>
  [...site.sources.values()].find(
    ({ coverage }) =>
      coverage?.seesAll && coverage.controller && coverage.controller === owner?.controller,
  );

import {
  key,
  MINUTE,
  resourceId,
  type Resource,
  type Site,
  type SourceState,
} from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const instanceOrphaned: Rule = {
  name: 'instance-orphaned',
  after: 30 * MINUTE,
  curedByRemoval: true,
  check(subject, site) {
    const instance = subject.provider('provisioning', 'running', 'stopped');
    const uuid = instance?.owner?.model;
    if (!instance || !uuid || subject.orchestrator()) return undefined;
    // A migrated model's instances are marked with their new controller.
    const model = site
      .withKey(key.model(uuid))
      .find(({ source }) => mayHaveMade(site.sources.get(source), instance));
    const controller = model ? undefined : allSeeingController(site, instance, uuid);
    const maker = model ?? (controller && site.sourceRecord(controller.name));
    if (!maker) return undefined;
    // A malformed record that the poll skipped may be the machine that claims this instance.
    const skippedSome = controller ? !listsEveryModel(controller) : maker.partial;
    return {
      about: instance,
      witnesses: [instance, maker],
      certainty: skippedSome ? 'doubtful' : undefined,
      cause: () =>
        model && model.phase !== 'gone'
          ? undefined
          : {
              key: `left by ${uuid}`,
              strength: 'named',
              title: `Model ${model?.name ?? uuid} left instances behind`,
            },
      explain: () => ({
        summary: `${vendor(site, instance)} holds ${instance.name} for ${vendor(site, maker)}, but no machine claims it.`,
        cause: sentences(
          `It was made for ${instance.owner?.machine ?? `model ${model?.name ?? uuid}`}`,
          model && model.phase !== 'gone'
            ? `Model ${model.name} does not use it, so it was probably left by a forced removal or a failed attempt`
            : 'That model no longer exists, and was probably destroyed by force',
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

function mayHaveMade(source: SourceState | undefined, { owner }: Resource): boolean {
  const controller = source?.coverage?.controller;
  return !controller || !owner?.controller || controller === owner.controller;
}

/** The source that made `instance`, if it would list the model were there one. */
function allSeeingController(
  site: Site,
  instance: Resource,
  uuid: string,
): SourceState | undefined {
  return [...site.sources.values()].find(
    ({ name, coverage, excluded }) =>
      coverage?.seesAll === true &&
      coverage.controller !== undefined &&
      coverage.controller === instance.owner?.controller &&
      !excluded.includes(resourceId(name, 'model', uuid)),
  );
}

/** Whether it is a controller whose last poll skipped no model. */
export const listsEveryModel = ({ name, coverage, incomplete, unknown }: SourceState): boolean =>
  coverage?.controller !== undefined &&
  !incomplete &&
  !unknown.some((id) => id.startsWith(`${resourceId(name, 'model')}/`));

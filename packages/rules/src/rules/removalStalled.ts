import {
  descendants,
  hasRole,
  isWholeMachine,
  listOf,
  MINUTE,
  Subject,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { sameWords } from '../causes/shared.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences, title } from '../wording.ts';

/** A scheduler goes on listing the replicas that it has replaced, which hold nothing up. */
const holdsUpRemoval = (one: Resource): boolean =>
  one.role !== 'replica' ||
  one.permanent === true ||
  ['running', 'provisioning'].includes(one.phase);

/** Whether a machine has an instance that none of its kind of provider lists, though each can be read. */
function isListedByNoProvider(site: Site, record: Resource): boolean {
  if (!isWholeMachine(record) || !record.instanceId || record.agent === 'connected') return false;
  const { provider } = site.get(record.scope, 'scope') ?? {};
  const sources = [...site.sources.values()].filter(({ system }) => system === provider);
  const machine = Subject.of(site, record);
  return (
    sources.length > 0 &&
    sources.every(({ name }) => site.sourceRecord(name)?.phase === 'running') &&
    record.phase !== 'running' &&
    !machine?.provider() &&
    !machine?.agent('running')
  );
}

export const removalStalled: Rule = {
  name: 'removal-stalled',
  after: 15 * MINUTE,
  timesStages: true,
  curedByRemoval: true,
  check(subject, site) {
    const leaving = subject.own.filter(({ phase }) => phase === 'removing');
    const [first] = leaving;
    if (!first) return undefined;
    const left = descendants(site, first).filter(holdsUpRemoval);
    const instance = subject.provider('removing');
    return {
      about: first,
      witnesses: leaving,
      since: Math.max(...leaving.map(({ since }) => since)),
      progress: { stages: leaving, score: -left.length, isStall: true },
      cause: () => instance && sameWords(site, instance),
      explain() {
        const obstacles = left.filter(({ phase }) => phase === 'failed' || phase === 'lost');
        const [obstacle] = obstacles;
        const described = obstacles.map(
          ({ name, status, message }) => `${name} (${message ?? status})`,
        );
        const stranded = [first, ...left].find(
          (one) => one.witness === 'orchestrator' && Subject.of(site, one)?.provider('gone'),
        );
        const unlisted = stranded
          ? undefined
          : [first, ...left].find((one) => isListedByNoProvider(site, one));
        const related = (subject.is('workload')?.related ?? []).map(
          (id) => site.get(id)?.name ?? id.slice(id.lastIndexOf('/') + 1),
        );
        const failing = [first, ...obstacles]
          .filter(hasRole('replica'))
          .find(({ phase, attempt }) => phase === 'failed' && attempt);
        return {
          summary: `The removal of ${first.kind} ${title(site, subject)} makes no progress: it stays ${first.status}.`,
          cause: sentences(
            ...leaving.map((one) => quote(site, one)),
            stranded &&
              `The instance of ${stranded.name} is gone, so its agent can never finish leaving`,
            unlisted &&
              `Its provider does not list the instance of ${unlisted.name}. Probably that was gone before stallwatch began to watch, so its agent can never finish leaving`,
            obstacles.length > 0 && `Probably held up by ${listOf(described, 3)}`,
            left.length > 0 && `Still there: ${listOf(left.map(({ name }) => name))}`,
            related.length > 0 &&
              `It is still related to ${listOf(related, 3)}, whose units must leave those relations too`,
          ),
          guess:
            (obstacle ?? instance ?? stranded ?? unlisted) || isWholeMachine(first)
              ? undefined
              : 'Its log, its storage and any relation to another model may show what holds it',
          suggestion: [
            command(site, obstacle ?? first, 'inspect'),
            command(site, instance, 'history'),
            ...(instance
              ? []
              : [
                  command(site, obstacle ?? first, 'logs'),
                  command(site, obstacle ?? first, 'diagnose'),
                ]),
            commentedOut(
              `To pass over the ${failing?.attempt?.kind ?? 'step'} that fails`,
              command(site, failing, 'skip'),
            ),
            commentedOut(
              'To drop the machine that has no instance',
              command(site, stranded ?? unlisted, 'remove'),
            ),
            instance || (stranded ?? unlisted) === first
              ? undefined
              : (commentedOut(
                  'As a last resort, if nothing there is worth keeping',
                  command(site, first, 'remove'),
                ) ??
                commentedOut(
                  'Add room for its work, or call it off',
                  command(site, first, 'abort'),
                )),
          ],
          affected: left.map(({ name }) => name),
        };
      },
    };
  },
};

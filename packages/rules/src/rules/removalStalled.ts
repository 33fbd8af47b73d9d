import { listOf, MINUTE, type Resource } from '@stallwatch/core';
import { sameWords } from '../causes/common.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { descendants } from '../subject.ts';
import { quote, sentences, title } from '../wording.ts';

const isLeft = ({ kind, phase }: Resource): boolean =>
  kind !== 'allocation' || phase === 'running' || phase === 'provisioning';

export const removalStalled: Rule = {
  name: 'removal-stalled',
  after: 15 * MINUTE,
  endsOnProgress: true,
  timesStages: true,
  check(subject, site) {
    const leaving = subject.own.filter(({ phase }) => phase === 'removing');
    const [first] = leaving;
    if (!first) return undefined;
    const left = descendants(site, first).filter(isLeft);
    const instance = subject.provider('removing');
    return {
      about: first,
      witnesses: leaving,
      timing: { since: Math.max(...leaving.map(({ since }) => since)) },
      progress: { stages: leaving, score: -left.length },
      cause: () => instance && sameWords(site, instance),
      explain() {
        const obstacles = left.filter(({ phase }) => phase === 'failed' || phase === 'lost');
        const described = obstacles.map(
          ({ name, status, message }) => `${name} (${message ?? status})`,
        );
        return {
          summary: `The removal of ${first.kind} ${title(site, subject)} makes no progress: it stays ${first.status}.`,
          cause: sentences(
            ...leaving.map((one) => quote(site, one)),
            obstacles.length > 0 && `Probably held up by ${listOf(described, 3)}`,
            left.length > 0 && `Still there: ${listOf(left.map(({ name }) => name))}`,
          ),
          suggestion: [
            command(site, obstacles[0] ?? first, 'inspect'),
            command(site, instance, 'history'),
            instance
              ? undefined
              : (commentedOut(
                  'If nothing there is worth keeping',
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

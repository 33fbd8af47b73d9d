import { HOUR, maxBy, MINUTE, type Resource, type Site, type Subject } from '@stallwatch/core';
import { briefFailures, FEWEST } from '../causes/briefFailures.ts';
import { longestBriefLoss } from '../causes/history.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { sentences, title, vendor } from '../wording.ts';

const CALM = 30 * MINUTE;

/** When the witness heard the machine again after each brief loss, in the hour up to the last. */
function returnsOf(site: Site, { id, subject }: Resource): number[] {
  const returns = site.memory
    .of(subject, 'loss')
    .flatMap(({ record, from, to }) =>
      record === id && to && to - from <= longestBriefLoss(site) ? to : [],
    );
  return returns.filter((time) => (returns.at(-1) ?? 0) - time <= HOUR);
}

export const flapping: Rule = {
  name: 'flapping',
  after: 0,
  outlastsAttempts: true,
  findsWell: true,
  check: (subject, site) => dropouts(site, subject) ?? briefFailures(site, subject),
};

function dropouts(site: Site, subject: Subject): Finding | undefined {
  if (site.memory.of(subject.lead.subject, 'loss').length < FEWEST) return undefined;
  // The engine waits `resolveAfter` before it ends an alert, so that is taken off to end it after `CALM` in all.
  const holdsFor = Math.max(CALM - site.policy.resolveAfter, MINUTE);
  const recent = subject.own
    .map((record) => ({ record, returns: returnsOf(site, record) }))
    .filter(({ returns }) => !site.isPast((returns.at(-1) ?? -Infinity) + holdsFor));
  const worst = maxBy(recent, ({ returns }) => returns.length);
  if (!worst) return undefined;
  const { record, returns } = worst;
  const isAgent = record.witness === 'agent';
  return {
    about: record,
    since: returns[FEWEST - 1],
    wellSince: record.phase === 'lost' ? undefined : returns.at(-1),
    tentative: returns.length < FEWEST || record.phase === 'lost' ? 'doubtful' : undefined,
    covers: { rules: ['flapping'] },
    cause: () => ({
      key: `flapping ${record.source}`,
      strength: 'words',
      title: 'Agents keep dropping out',
    }),
    explain: () => ({
      summary: `${title(site, subject)} keeps dropping out.`,
      cause: sentences(
        `${isAgent ? 'Its heartbeats stopped and came back' : `${vendor(site, record)} lost its agent and got it back`} ${returns.length === 1 ? 'once' : `${returns.length} times`} within an hour`,
        'Probably it restarts or is overloaded, or its network is unsteady',
      ),
      suggestion: [
        command(site, record, 'logs') ?? command(site, record, 'inspect'),
        '# On the machine: journalctl --list-boots && journalctl -p warning -n 50',
        commentedOut('To keep new work off it', command(site, record, 'quarantine')),
      ],
    }),
  };
}

import {
  isAmiss,
  MINUTE,
  partsOf,
  reasonFor,
  unique,
  worstOf,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';
import { sameWords } from '../causes/shared.ts';
import { command, commentedOut, note } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { kindOf, sentences, title, vendor } from '../wording.ts';

/** The last rule. It knows no case, and goes by health alone. */
export const notAsWanted: Rule = {
  name: 'not-as-wanted',
  after: 30 * MINUTE,
  check(subject, site) {
    const { lead } = subject;
    if (lead.role === 'source' || !subject.own.some(isAmiss)) return undefined;
    const amiss = amissIn(site, subject).filter((one) => !standsOnTrouble(site, one));
    const record = worstOf(amiss);
    // Of a container's witnesses, only its orchestrator may know its host.
    if (!record || standsOnTrouble(site, lead)) return undefined;
    const about = subject.isMachine ? record : lead;
    return {
      about,
      evidence: subject.isMachine ? undefined : unique([lead, record]),
      since: record.amissSince,
      // Only what is on its way can make progress: by a new stage, or by having been well in between.
      progress:
        record.health === 'changing'
          ? { at: record.amissSince, stages: [record], score: -amiss.length }
          : undefined,
      covers: { rules: ['not-as-wanted'] },
      cause: () => sameWords(site, record, reasonFor(record)),
      explain: () => ({
        summary: summaryOf(site, subject, record),
        cause: sentences(
          `${record.flaw ? `${vendor(site, record)} says ${record.status}, but` : `${vendor(site, record)}:`} ${reasonFor(record)}`,
          record.phase === 'unknown' &&
            'stallwatch cannot tell that it is well. If it is, name it under `ignore`',
          note(site, record, 'caution'),
        ),
        suggestion: [
          command(site, record, 'inspect') ?? command(site, lead, 'inspect'),
          command(site, record, 'history') ?? command(site, record, 'logs'),
          command(site, record, 'diagnose'),
          commentedOut('If it should go on', command(site, record, 'resume')),
          record.phase === 'stopped'
            ? commentedOut('If it should be on', command(site, record, 'powerOn'))
            : undefined,
        ],
      }),
    };
  },
};

/** The records that are not well for a reason of their own. A unit is not among its application's: it has its own alerts. */
function amissIn(site: Site, subject: Subject): Resource[] {
  const workload = subject.is('workload');
  if (!workload) return subject.own.filter(isAmiss);
  const parts = partsOf(site, workload)
    .flatMap((one) => (one.role === 'workload' ? [one, ...partsOf(site, one)] : one))
    .filter(isAmiss);
  const hasOwnReason = parts.length === 0 || workload.flaw !== undefined;
  return [workload, ...parts].filter((one) =>
    one === workload
      ? hasOwnReason
      : one.subject === workload.id && (one.worst?.id ?? one.id) === one.id,
  );
}

/** What runs on a troubled machine is left to that one's alert, and stays quiet if its rule was turned off. */
function standsOnTrouble(site: Site, { host }: Resource): boolean {
  const under = site.get(host);
  return under !== undefined && isAmiss(under);
}

function summaryOf(site: Site, subject: Subject, record: Resource): string {
  const { lead } = subject;
  const thing = `${kindOf(lead)} ${title(site, subject)}`;
  const isPart = !subject.isMachine && record !== lead;
  const reason = (record.flaw ?? record.worst) ? reasonFor(record) : undefined;
  if (isPart)
    return `${thing} is not as wanted: its ${record.kind} ${record.name} ${record.flaw ? 'does not work' : `stays ${record.status}`}.`;
  return `${thing} is not as wanted: ${reason ?? `it stays ${record.status}`}.`;
}

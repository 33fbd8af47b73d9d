import {
  HEALTH_BY_PHASE,
  isAmiss,
  reasonFor,
  unique,
  type Alert,
  type Match,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';
import { evidenceOf, nameOf, RULE_NAMES, type Fold, type Verdict } from '@stallwatch/rules';
import { culpritIn, Dependencies, isRead } from '../why/tree.ts';
import type { Thing } from '../names/selection.ts';
import { isCounted, pick, type Picked } from './picked.ts';
import { withoutRecord, type Awaited, type Goal, type Outstanding } from './progress.ts';

/** Tells which of a site's things are up, or done. */
export class Arrival {
  /** What must end, as it last stood. A Kubernetes Job can be deleted the moment that it does. */
  readonly #ending = new Map<string, Awaited>();
  readonly #hadAnEnding = new Set<string>();

  constructor(
    private readonly fold: Fold,
    private readonly goal: Goal,
    /** The site's things as they are now, with their aliases for the goal's matcher. */
    private readonly things: () => Thing[],
  ) {}

  /** What is not meant to run counts only if it is named. */
  picked(match: Match = this.goal.match): Picked[] {
    const { site } = this.fold;
    return pick(site, this.things(), match).filter(
      ({ subject, isNamed }) => isNamed || !this.#isIdle(subject),
    );
  }

  /** Whether a narrower matcher picks something that is counted, or did before that ended and was removed. */
  hasAny(match: Match): boolean {
    const key = JSON.stringify(match);
    const subjects = this.picked(match).map(({ subject }) => subject);
    if (subjects.some(({ lead }) => this.#ending.has(lead.id))) this.#hadAnEnding.add(key);
    return subjects.some(isCounted) || this.#hadAnEnding.has(key);
  }

  awaited(): Awaited[] {
    const { site, engine } = this.fold;
    const dependencies = new Dependencies(engine);
    const known = new Map<Verdict, Alert[]>();
    const alertsOf = (verdict: Verdict): Alert[] => {
      const alerts = known.get(verdict) ?? [
        ...verdict.alerts,
        // A team's rule says how long a normal state may last, such as a backup that runs. Patience does not shorten that.
        ...verdict.overdue(this.goal.patience).filter(({ rule }) => RULE_NAMES.includes(rule)),
      ];
      known.set(verdict, alerts);
      return alerts;
    };
    const listed = this.picked().map(({ subject, isNamed }): Awaited => {
      const record = this.#holdUpOf(subject);
      // Trouble with a host or a dependency counts only for a subject that is not up yet.
      const verdicts = record ? dependencies.verdictsUnder([subject]) : [];
      // A model or an application gives only its own trouble as the reason, since its parts are listed with theirs.
      const own = dependencies.verdictOn(subject);
      const one = {
        subject: nameOf(site, subject),
        isCounted: isCounted(subject),
        outstanding: record && {
          ...describe(site, subject, record, isCounted(subject) ? verdicts : [own]),
          // Somebody has stopped the job.
          final: record.wanted === 'gone' && record.phase === 'stopped' && isRead(site, record),
          ...(this.#mustEnd(subject) &&
            record.phase === 'running' &&
            record.health === 'well' &&
            isRead(site, record) && { stage: notDone(record) }),
        },
        alerts: unique([own, ...verdicts]).flatMap(alertsOf),
      };
      if (this.#mustEnd(subject) && (isNamed || this.goal.until === 'done'))
        this.#ending.set(subject.lead.id, one);
      return one;
    });
    const removed = [...this.#ending].flatMap(([id, last]) => (site.get(id) ? [] : last));
    return [...listed, ...removed.map(asRemoved)];
  }

  #mustEnd(subject: Subject): boolean {
    const { until } = this.goal;
    return until === 'done' ? canEnd(subject) : until !== 'up' && subject.lead.wanted === 'done';
  }

  /** Whether it is not meant to run. A finished job is not idle, since its end is what was waited for. */
  #isIdle(subject: Subject): boolean {
    const { phase, role, wanted } = subject.lead;
    if (phase === 'finished')
      return !(role === 'workload' || wanted === 'done' || this.#mustEnd(subject));
    return HEALTH_BY_PHASE[phase] === 'well' && phase !== 'running';
  }

  /** The record that best shows why a subject is not there. Only its lead has to be readable: other witnesses are skipped. */
  #holdUpOf(subject: Subject): Resource | undefined {
    const { site } = this.fold;
    const { lead } = subject;
    if (!isRead(site, lead) || this.#isIdle(subject)) return lead;
    const culprit = subject.isMachine ? amissWitnessOf(site, subject) : culpritIn(site, subject);
    if (culprit || !this.#mustEnd(subject)) return culprit;
    const run = subject.parts('workload').findLast((one) => one !== lead) ?? lead;
    return run.phase === 'finished' ? undefined : run;
  }
}

/** A batch job, what launches one, or a thing in a list that the user wrote, which alone has no scope. */
export const canEnd = ({ lead }: Subject): boolean =>
  lead.wanted === 'done' ||
  (lead.role === 'workload' ? lead.launcher === true : lead.role === 'replica' && !lead.scope);

function amissWitnessOf(site: Site, { records }: Subject): Resource | undefined {
  const amiss = records.filter((one) => isRead(site, one) && isAmiss(one));
  return (
    amiss.find(({ phase }) => phase === 'failed') ??
    amiss.find(({ witness }) => witness === 'provider') ??
    amiss[0]
  );
}

const notDone = (record: Resource): string =>
  record.role === 'workload' && record.launcher
    ? 'it has no run yet'
    : `${record.status}, and not done yet`;

const asRemoved = (last: Awaited): Awaited => ({
  ...last,
  outstanding:
    last.outstanding &&
    withoutRecord(
      last.subject,
      'it was removed before it was seen to end. If it removes itself, keep it for a minute longer',
      true,
    ),
});

export function describe(
  site: Site,
  subject: Subject,
  record: Resource,
  verdicts: Verdict[],
): Outstanding {
  const [pending] = verdicts.flatMap((verdict) => verdict.pending);
  return {
    subject: nameOf(site, subject),
    stage: isRead(site, record) ? reasonFor(record) : `${record.source} cannot be read`,
    since: evidenceOf(site, record).since,
    why: pending ? [pending.summary, pending.cause].filter(Boolean).join(' ') : null,
    dueAt: pending?.dueAt ?? null,
    final: false,
  };
}

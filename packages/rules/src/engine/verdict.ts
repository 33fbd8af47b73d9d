import {
  pendingSchema,
  Subject,
  type Alert,
  type Pending,
  type Severity,
  type Site,
} from '@stallwatch/core';
import { ruleNamed } from '../catalogue.ts';
import { wallIso } from '../naming.ts';
import { openAlert } from './alerts.ts';
import { coveringElsewhere } from './cover.ts';
import { assess } from './cases.ts';
import type { Known } from './incidents.ts';
import { deadlineOf } from './settings.ts';
import { isCovering } from './state.ts';
import { isBlind, isPending, type Trouble } from './trouble.ts';
import { isDue, type Assessment } from './advance.ts';

/** What the rules make of one subject now. */
export interface Verdict {
  alerts: Alert[];
  pending: Pending[];
  /** The other subjects whose trouble this one's merely follows from. */
  follows: Subject[];
  ignored: boolean;
  /** The alerts that its pending troubles would have by now, if no deadline were longer than `patience`, and what is final had none. */
  overdue(patience?: number): Alert[];
}

export function verdictOn(site: Site, subject: Subject, known: Known): Verdict {
  const troubles = known.troubles.of(subject);
  const covering = troubles
    .filter((trouble) => trouble.state.name === 'covered' || (isBlind(trouble) && trouble.follows))
    .flatMap((trouble) => {
      const finding = ruleNamed(site.policy, trouble.rule)?.check(subject, site);
      return coveringElsewhere(site, subject, trouble, { finding, troubles: known.troubles });
    });
  return {
    alerts: troubles.flatMap(({ open }) => open?.alert ?? []),
    pending: troubles.filter(isPending).flatMap((trouble) => preview(site, trouble, known) ?? []),
    follows: covering
      .filter(({ state }) => isCovering(state))
      .flatMap(({ anchor }) => Subject.of(site, site.get(anchor)) ?? []),
    ignored: troubles.some(({ state }) => state.name === 'ignored'),
    overdue: (patience) =>
      troubles.flatMap((trouble) => {
        const found = trouble.state.name === 'pending' && assessNow(site, trouble, known);
        const after = found && found.final ? 0 : patience;
        if (!found || after === undefined || !isDue(site, trouble, { ...found, after })) return [];
        return alertOf(site, trouble, found, found.severity);
      }),
  };
}

function assessNow(site: Site, trouble: Trouble, known: Known): Assessment | undefined {
  const [rule, subject] = [
    ruleNamed(site.policy, trouble.rule),
    Subject.of(site, site.get(trouble.anchor)),
  ];
  const finding = subject && rule?.check(subject, site);
  return rule && finding && assess(site, trouble, { rule, subject, finding }, known);
}

const alertOf = (site: Site, { clock }: Trouble, found: Assessment, severity: Severity): Alert =>
  openAlert(site, found, { ...found.membership(clock.since), ...clock, severity }).alert;

/** The alert that a pending trouble would have. */
export function preview(site: Site, trouble: Trouble, known: Known): Pending | undefined {
  const found = assessNow(site, trouble, { ...known, isAtRest: true });
  if (!found) return undefined;
  const dueAt = deadlineOf(found, trouble.clock.since);
  const isCritical = found.criticalAt !== undefined && found.criticalAt <= dueAt;
  const alert = alertOf(site, trouble, found, isCritical ? found.severityWhenDown : found.severity);
  const waitsFor = isBlind(trouble) ? 'source' : dueAt > site.now ? 'deadline' : 'confirmation';
  return pendingSchema.parse({ ...alert, dueAt: wallIso(site, dueAt), waitsFor });
}

import { pendingSchema, type Alert, type Pending, type Site } from '@stallwatch/core';
import { ruleNamed } from '../catalogue.ts';
import type { Subject } from '../subject.ts';
import { subjectOf } from '../topology.ts';
import { openAlert } from './alerts.ts';
import { coversElsewhere } from './cover.ts';
import { assess } from './decide.ts';
import { wallIso } from './describe.ts';
import type { Known } from './incidents.ts';
import { deadlineOf } from './settings.ts';
import { isCovering } from './state.ts';
import type { Trouble } from './trouble.ts';

/** What the rules make of one subject now. */
export interface Verdict {
  alerts: Alert[];
  pending: Pending[];
  /** The other subjects whose trouble this one's merely follows from. */
  follows: Subject[];
  ignored: boolean;
}

const isBlind = ({ state }: Trouble): boolean => state.name === 'blind' || state.name === 'stale';

export const isPending = (trouble: Trouble): boolean =>
  trouble.state.name === 'pending' || (isBlind(trouble) && !trouble.follows);

export function verdictOn(site: Site, subject: Subject, known: Known): Verdict {
  const troubles = known.troubles.of(subject);
  const covers = troubles
    .filter((trouble) => trouble.state.name === 'covered' || (isBlind(trouble) && trouble.follows))
    .flatMap((trouble) => {
      const finding = ruleNamed(trouble.rule)?.check(subject, site);
      return coversElsewhere(site, subject, trouble, { finding, troubles: known.troubles });
    });
  return {
    alerts: troubles.flatMap(({ open }) => open?.alert ?? []),
    pending: troubles.filter(isPending).flatMap((trouble) => preview(site, trouble, known) ?? []),
    follows: covers
      .filter(({ state }) => isCovering(state))
      .flatMap(({ anchor }) => subjectOf(site, site.get(anchor)) ?? []),
    ignored: troubles.some(({ state }) => state.name === 'ignored'),
  };
}

/** The alert that a pending trouble would have. */
export function preview(site: Site, trouble: Trouble, known: Known): Pending | undefined {
  const [rule, subject] = [ruleNamed(trouble.rule), subjectOf(site, site.get(trouble.anchor))];
  const finding = subject && rule?.check(subject, site);
  if (!rule || !subject || !finding) return undefined;
  const found = assess(site, trouble, { rule, subject, finding }, known);
  const { since, preexisting } = trouble.clock;
  const dueAt = deadlineOf(found, since);
  const isCritical = found.criticalAt !== undefined && found.criticalAt <= dueAt;
  const severity = isCritical ? found.severityWhenDown : found.severity;
  const { alert } = openAlert(site, found, {
    ...found.membership(since),
    severity,
    since,
    preexisting,
  });
  const waitsFor = isBlind(trouble) ? 'source' : dueAt > site.now ? 'deadline' : 'confirmation';
  return pendingSchema.parse({ ...alert, dueAt: wallIso(site, dueAt), waitsFor });
}

import {
  compareNames,
  DAY,
  iso,
  PollWriter,
  project,
  Site,
  Writer,
  type Alert,
  type Event,
  type Fault,
  type Policy,
  type Reading,
} from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { VENDORS, type SourceType } from '@stallwatch/sources';

type SourcePoll = { name: string; type: SourceType } & ({ reading: Reading } | { fault: Fault });

/**
 * Both polls share this monotonic clock, so that the jump between them counts as elapsed time and
 * not as a clock step.
 */
const CLOCK = '00000000';

/** The alerts that would open at one site if its sources kept reporting what they did at `at`, and that site. */
export function forecast(
  polls: SourcePoll[],
  { site, policy, at }: { site: string; policy: Policy; at: number },
): { alerts: Alert[]; site: Site } {
  const fold = new Fold(site, VENDORS);
  const operator = new Writer(site, 'operator');
  const pollers = polls.map((one) => {
    const {
      name: source,
      type: { system, witness },
    } = one;
    const writer = new PollWriter(new Writer(site, `source ${source}`), {
      source,
      system,
      witness,
      startedAt: at,
    });
    return (time: number): Event[] => {
      const timing = { at: time, clock: { id: CLOCK, uptime: time }, tookMs: 0, nextInMs: 0 };
      return 'fault' in one ? writer.failed(one.fault, timing) : writer.read(one.reading, timing);
    };
  });

  // The rules first run at `configured`, and so see all sources at once, and each subject only once.
  for (const event of pollers.flatMap((poll) => poll(at))) project(fold.site, event);
  fold.apply(operator.stamp({ type: 'configured', policy }, at));
  const deadlines = Object.values(policy.rules).flatMap((rule) =>
    [rule, ...(rule.overrides ?? [])].map(({ after = 0 }) => (after === 'auto' ? 0 : after)),
  );
  const later =
    at + Math.max(DAY, ...deadlines, ...(policy.customRules ?? []).map(({ after }) => after));
  for (const event of pollers.flatMap((poll) => poll(later))) fold.apply(event);

  const dated = (since: string | null): string | null =>
    since !== null && Date.parse(since) < at ? since : null;
  const alerts = fold.alerts
    .filter(({ resolvedAt }) => !resolvedAt)
    .map((alert) => ({
      ...alert,
      since: dated(alert.since),
      openedAt: iso(at),
      evidence: alert.evidence.map((one) => ({ ...one, since: dated(one.since) })),
    }))
    .sort(
      (a, b) =>
        Number(b.severity === 'critical') - Number(a.severity === 'critical') ||
        compareNames(a.subject.name, b.subject.name),
    );
  return { alerts, site: fold.site };
}

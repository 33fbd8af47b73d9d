import {
  alertSchema,
  count,
  describeWorking,
  formatDuration,
  isMachine,
  listOf,
  Site,
  sumBy,
  totalOf,
  type Alert,
  type CustomRule,
  type Policy,
} from '@stallwatch/core';
import { forecast } from '@stallwatch/review/forecast';
import { RULES } from '@stallwatch/rules';
import type { TextFile } from '@stallwatch/runtime';
import { z } from 'zod';
import { changesIn, stateOf, unconfirmed } from './printings.ts';
import { readSaved, type Saved } from './read.ts';

const MAX_DOUBTS = 20;

export const checkSchema = z.object({
  result: z.enum(['trouble', 'unsure', 'clear']),
  verdict: z.string().describe('In a sentence'),
  findings: z.array(
    alertSchema.extend({
      underWay: z.boolean().describe('It is trouble only if it stays as it is'),
    }),
  ),
  read: z.array(z.string()).describe('What was found in each file'),
  doubts: z
    .array(z.string())
    .describe('What was not read or cannot be judged, and could hide trouble'),
  remarks: z.array(z.string()),
});
export type Check = z.infer<typeof checkSchema>;

/** The rules that are about a lack of progress, and what it is that has yet to end. */
const UNDER_WAY: Partial<Record<string, string>> = {
  'provisioning-stalled': 'provisioning',
  'agent-never-started': 'start of the agent',
  'allocated-not-deployed': 'deployment',
  'workload-stalled': 'work',
  'deployment-stalled': 'rollout',
  'removal-stalled': 'removal',
  'operation-stalled': 'operation',
  'not-as-wanted': 'change',
};

/** The trouble in saved vendor output, and how far that output can be trusted to show it all. */
export async function checkSaved(
  files: AsyncIterable<TextFile>,
  { policy, at, maxRecords }: { policy: Policy; at: number; maxRecords?: number },
): Promise<Check> {
  const saved = await readSaved(files, { at, maxRecords });
  const { polls, read } = saved;
  const { alerts, site } = forecast(
    polls.map((one) => ({ name: one.type.system, ...one })),
    { site: 'default', policy, at },
  );
  const changes = new Map(polls.flatMap(changesIn));
  // A table shows too little to go by health alone, and an unknown word may be a bad paste. Both are doubts.
  const isDoubt = ({ rule, subject, evidence }: Alert): boolean =>
    rule === 'not-as-wanted' &&
    (evidence.some(({ health }) => health === 'unknown') ||
      polls.some(({ type, isVague }) => isVague && type.system === subject.source));
  const findings = alerts
    .filter((alert) => !isDoubt(alert))
    .map((alert) => {
      const own = policy.customRules?.find(({ name }) => name === alert.rule);
      return own
        ? findingOfOwnRule(alert, own, at)
        : findingOf(alert, { ...saved, site }, changes, at);
    });
  const isEmpty = polls.every(({ reading }) => reading.observed.length === 0);
  const ofEarlier = polls.map(unconfirmed);
  const all = [
    ...saved.doubts,
    ...ofEarlier.flatMap(({ doubts }) => doubts),
    ...(isEmpty ? ['No machine, unit or job is listed.'] : []),
    ...(findings.length === 0 ? polls.flatMap((one) => unexplained(site, one)) : []),
  ];
  const doubts =
    all.length > MAX_DOUBTS
      ? [...all.slice(0, MAX_DOUBTS), `And ${all.length - MAX_DOUBTS} more like these.`]
      : all;
  const remarks = [
    ...saved.remarks,
    ...ofEarlier.flatMap(({ remarks }) => remarks),
    ...polls
      .filter(({ hasText }) => hasText)
      .map(
        ({ type, command }) =>
          `${type.vendor.name}’s text leaves out times and details. For more, check the output of: ${command}`,
      ),
  ];
  const result = findings.length > 0 ? 'trouble' : doubts.length > 0 ? 'unsure' : 'clear';
  return {
    result,
    verdict: verdictOf({ result, findings, doubts }, saved),
    findings,
    read,
    doubts,
    remarks,
  };
}

function verdictOf(
  { result, findings, doubts }: Pick<Check, 'result' | 'findings' | 'doubts'>,
  { polls }: Saved,
): string {
  const seen =
    listOf(
      polls.map(({ type, reading }) => count(reading.observed.length, `${type.system} record`)),
    ) || 'these files';
  if (result === 'clear') return `Nothing is wrong in ${seen}.`;
  if (result === 'unsure')
    return `No trouble was found in ${seen}, but not all could be read or judged, so this is no all-clear.`;
  const causes = new Set(findings.map(({ incident }) => incident)).size;
  const underWay = sumBy(findings, (one) => Number(one.underWay));
  return [
    `${count(findings.length, 'finding')}${causes < findings.length ? ` in ${count(causes, 'incident')}` : ''},`,
    `${sumBy(findings, ({ severity }) => Number(severity === 'critical'))} critical.`,
    ...(underWay > 0
      ? [
          `${underWay === findings.length ? (underWay > 1 ? 'They' : 'It') : `${underWay} of them`} may only need time: check again in a few minutes.`,
        ]
      : []),
    ...(doubts.length > 0 ? ['Not all could be read or judged, so there may be more.'] : []),
  ].join(' ');
}

/** A backup that may run for an hour fits its rule from its first second, so it is trouble only if the output dates it. */
function findingOfOwnRule(
  alert: Alert,
  { after }: CustomRule,
  at: number,
): Check['findings'][number] {
  const { subject, rule, since } = alert;
  if ((since === null ? 0 : at - Date.parse(since)) >= after) return { ...alert, underWay: false };
  const summary = `${subject.name} fits the rule ${rule}, which is trouble only once it has lasted ${formatDuration(after)}.`;
  return { ...alert, summary, underWay: true };
}

function findingOf(
  alert: Alert,
  { polls, site }: Saved & { site: Site },
  changes: Map<string, string | null>,
  at: number,
): Check['findings'][number] {
  const { rule, subject, evidence, since } = alert;
  const pollOf = (source: string) => polls.find(({ type }) => type.system === source);
  const vendorOf = (source: string) => pollOf(source)?.type.vendor.name ?? source;
  // Nothing can be asked of the source of a saved file.
  if (subject.kind === 'source') {
    const summary = `The saved output has only an error for part of ${vendorOf(subject.source)}, so trouble there goes unseen.`;
    return {
      ...alert,
      summary,
      suggestion: pollOf(subject.source)?.command ?? null,
      underWay: false,
    };
  }
  // A list of services names a hypervisor and none of its servers.
  if (rule === 'host-down' && alert.affected.length === 0) {
    const summary = `${vendorOf(subject.source)} says that hypervisor ${subject.name} is ${evidence[0]?.status ?? 'down'}.`;
    return {
      ...alert,
      summary,
      cause: 'The output does not show what runs on it.',
      underWay: false,
    };
  }
  const noun = UNDER_WAY[rule];
  const before = evidence.map(({ id }) => changes.get(id)).find(Boolean);
  const deadline = RULES.find(({ name }) => name === rule)?.after ?? 0;
  const seenAt = pollOf(subject.source)?.savedAt ?? at;
  const isOverdue = since !== null && seenAt - Date.parse(since) >= deadline && !before;
  if (!noun || isOverdue) return { ...alert, underWay: false };

  const says = evidence
    .slice(0, 2)
    .map(({ source, status }) => `${vendorOf(source)} says ${status}`);
  // What is not on its way, such as a blocked charm, waits for a person and not for time.
  const held = evidence.find(({ health }) => health === 'unwell');
  if (held && rule === 'not-as-wanted') return { ...alert, underWay: false };
  if (held && rule === 'workload-stalled')
    return {
      ...alert,
      summary: `${subject.name} needs attention: ${says[0] ?? held.status}.`,
      underWay: false,
    };
  const progress = before
    ? `It has moved on since the first printing, where it was: ${before}.`
    : evidence.some(({ id }) => changes.has(id))
      ? 'It was the same in the first printing, which may have been only moments before.'
      : 'One look cannot show whether it is getting on.';
  // The rest of a rule's explanation supposes that it has stood still.
  const hasReason = evidence.some(
    ({ id, role, message }) => (message && role !== 'rollout') || site.get(id)?.diagnosis,
  );
  const groups = evidence.map(({ id }) => site.get(id, 'rollout')?.groups).findLast(Boolean);
  const figures = totalOf(groups).wanted
    ? `, with ${describeWorking(groups)} replicas healthy`
    : '';
  return {
    ...alert,
    summary: `The ${noun} of ${subject.name} is under way${figures}: ${listOf([...new Set(says)])}. ${progress}`,
    cause: hasReason ? alert.cause : null,
    underWay: true,
  };
}

/** What a table shows to be amiss, where it lacks what the rules would need to say more. */
const unexplained = (site: Site, { reading, hasText }: Saved['polls'][number]): string[] =>
  reading.observed
    .flatMap(({ id }) => (hasText && site.get(id)) || [])
    .filter((one) => (isMachine(one) || one.id === one.subject) && !one.worst)
    .filter(
      ({ health, role }) => health === 'unwell' || (health === 'changing' && role !== 'machine'),
    )
    .map(
      (one) =>
        `The ${one.kind} ${one.name} is ${stateOf(one)}, and too little is shown to judge it.`,
    );

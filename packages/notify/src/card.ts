import {
  count,
  formatDuration,
  groupBy,
  listOf,
  ownRunbookOf,
  plain,
  SECOND,
  sizeOf,
  tellingEvidence,
  titleOf,
  truncate,
  unique,
  worstSeverity,
  type Alert,
  type Evidence,
} from '@stallwatch/core';
import { faultsOf } from './news.ts';
import { plainName } from './plainForm.ts';
import { escalates, isNotice, type Message, type Notice, type Notification } from './receiver.ts';

/** A message for people, before any service's markup. Everything but labels and links is untrusted text. */
export interface Card {
  title: string;
  tone: 'critical' | 'warning' | 'good' | 'info';
  lead: string;
  /** At most three. */
  facts: Fact[];
  commands: string[];
  links: { label: string; url: string }[];
}

interface Fact {
  label: string;
  lines: string[];
}

/** A notification, with the alert whose details the card shows. */
type CardInput = Notification & { externalUrl: string; first: Alert };

export const COLOURS: Record<Card['tone'], string> = {
  critical: '#d1242f',
  warning: '#bf8700',
  good: '#1a7f37',
  info: '#0969da',
};

const NOTICE_TONES: Record<Notice['kind'], Card['tone']> = {
  test: 'info',
  'log-lost': 'critical',
  'log-back': 'good',
  impaired: 'critical',
  repaired: 'good',
};

const CAUSES_LISTED = 5;
const RULES_LISTED = 6;

export const alertUrl = (externalUrl: string, { id }: Alert): string =>
  `${externalUrl}/alerts/${id}`;
export const runbookUrl = (externalUrl: string, alert: Alert): string =>
  ownRunbookOf(alert) ?? `${externalUrl}/runbook/${alert.rule}`;

export function cardOf(message: Message): Card {
  if (isNotice(message)) {
    const { title, kind, text, problem } = message;
    const tone = kind === 'impaired' && problem ? problem.severity : NOTICE_TONES[kind];
    return { title: plain(title), tone, lead: plain(text), facts: [], commands: [], links: [] };
  }
  const first = message.alerts.find(({ resolvedAt }) => !resolvedAt) ?? message.alerts[0];
  if (!first) throw new Error('a notification has no alert');
  const card = draft({ ...message, first });
  if (message.plain) {
    const [title, lead] = [plainName(card.title, 140), plainName(card.lead, 500)];
    return { title, tone: card.tone, lead, facts: [], commands: [], links: [] };
  }
  return {
    ...card,
    title: plain(card.title),
    lead: plain(card.lead),
    facts: card.facts
      .filter(({ lines }) => lines.length > 0)
      .map(({ label, lines }) => ({ label, lines: lines.map((one) => truncate(plain(one), 900)) })),
    commands: card.commands.map(plain),
  };
}

function draft(input: CardInput): Card {
  switch (input.kind) {
    case 'digest':
      return digestCard(input);
    case 'acknowledged':
      return ackCard(input);
    case 'recovered':
      return input.alerts.some(({ rolledBack }) => rolledBack)
        ? rollbackCard(input)
        : recoveryCard(input);
    case 'closed':
      return closingCard(input);
    default:
      return alertCard(input);
  }
}

function alertCard(input: CardInput): Card {
  const { alerts, first, externalUrl } = input;
  const tone = input.incident?.open ? input.incident.severity : worstSeverity(alerts);
  const witnesses = {
    label: 'Witnesses',
    lines: evidenceFor(input).map((evidence) => describeEvidence(evidence, input.at)),
  };
  const cause = {
    label: alerts.every(({ cause }) => cause === first.cause) ? 'Cause' : 'Cause, for that one',
    lines: first.cause ? [first.cause] : [],
  };
  const affected = {
    label: 'Affected',
    lines: first.affected.length > 0 ? [listOf(first.affected, 10)] : [],
  };
  // A remedy could harm a machine that has since recovered, or undo its retry.
  const isRemedyStale = first.resolvedAt ?? first.retrying;
  const card: Card = {
    title: `${headingOf(input, tone)}: ${subjectOf(input)}`,
    tone,
    lead: leadOf(input),
    facts: [witnesses, cause, affected],
    commands: isRemedyStale ? [] : (first.suggestion?.split('\n') ?? []),
    links: [linkTo(input), { label: 'Runbook', url: runbookUrl(externalUrl, first) }],
  };
  if (!isShared(input)) return card;
  const remedy = isRemedyStale ? [] : (first.commonCause?.remedy?.split('\n') ?? []);
  const steps = card.commands.filter((line) => !remedy.includes(line));
  const label =
    input.kind === 'joined' ? 'New' : input.kind === 'updated' ? 'Changed' : 'All of them';
  return {
    ...card,
    lead: `For example: ${card.lead}`,
    facts: [{ label, lines: [namesOf(alerts)] }, witnesses, cause],
    commands: [
      ...remedy,
      ...(steps.length > 0 ? ['# For that one, and likewise for the others', ...steps] : []),
    ],
  };
}

function evidenceFor(input: CardInput): Evidence[] {
  const { first, kind } = input;
  // During a retry the evidence is still that of the failure, and the cause says how it is now.
  if (first.retrying) return [];
  // A new fault may be all that an update has to tell, as when a node that kept dropping out stays away.
  const news = kind === 'updated' && !escalates(input) ? faultsOf(first) : [];
  const shown = new Set([...tellingEvidence(first), ...news]);
  return first.evidence.filter((one) => shown.has(one));
}

/** Whether the message is about several alerts, or one of several. */
const isShared = ({ alerts, incident }: CardInput): boolean =>
  Math.max(alerts.length, incident?.open ?? 0) > 1;

function digestCard(input: CardInput): Card {
  const weightOf = (some: Alert[]): number => Number(worstSeverity(some) === 'critical');
  const causes = [...groupBy(input.alerts, ({ incident }) => incident).values()].sort(
    (a, b) => weightOf(b) - weightOf(a) || b.length - a.length,
  );
  const rest = causes.splice(CAUSES_LISTED).flat();
  const others = [...groupBy(rest, ({ rule }) => rule)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([rule, some]) => `${some.length} × ${rule}: ${namesOf(some, 3)}`);
  const unlisted = others.splice(RULES_LISTED).length;
  if (unlisted > 0) others.push(`and ${count(unlisted, 'more rule')}`);
  return {
    title: `ALREADY THERE: ${count(input.alerts.length, 'problem')}`,
    tone: 'info',
    lead: 'This trouble was there before stallwatch began to watch. It pages nobody, and there will be no reminders.',
    facts: [
      { label: 'Found', lines: causes.flatMap(digestLine) },
      { label: 'And', lines: others },
    ],
    commands: [],
    links: [linkTo(input)],
  };
}

/** One incident of a digest, with its cause. */
function digestLine(alerts: Alert[]): string[] {
  return alerts.slice(0, 1).map((first) => {
    const what = `${alerts.length > 1 ? `${alerts.length} × ` : ''}${first.rule} on ${namesOf(alerts, 3)}`;
    const why = alerts.length > 1 ? titleOf(first) : (first.cause ?? first.summary);
    return `${truncate(what, 90)}: ${truncate(why, 200)}`;
  });
}

function ackCard(input: CardInput): Card {
  const said = unique(
    Object.values(input.acks).map(
      ({ author, comment }) => `${author} is on it${comment ? `: ${comment}` : ''}.`,
    ),
  );
  return {
    title: `ACKNOWLEDGED: ${subjectOf(input)}`,
    tone: 'info',
    lead: [...said, `There will be no more reminders for ${namesOf(input.alerts)}.`].join(' '),
    facts: [],
    commands: [],
    links: [linkTo(input)],
  };
}

function recoveryCard(input: CardInput): Card {
  const { alerts, first, others, at } = input;
  const spans = alerts.map((alert) => lasted(alert, at));
  const span = unique([Math.min(...spans), Math.max(...spans)].map(formatDuration)).join(' to ');
  const rest = others.open > 0 ? ` Still open: ${others.open}.` : '';
  return {
    title: `${input.incident?.open ? 'PARTLY ' : ''}RECOVERED: ${subjectOf(input)}`,
    tone: 'good',
    lead: `${namesOf(alerts)} recovered after ${span}.${rest}`,
    facts: alerts.length === 1 ? [{ label: 'It was', lines: [first.summary] }] : [],
    commands: [],
    links: [linkTo(input)],
  };
}

/** It is no good news: somebody has yet to mend the change, and needs its cause for that. */
function rollbackCard(input: CardInput): Card {
  const { alerts, others } = input;
  const undone = alerts.filter(({ rolledBack }) => rolledBack);
  const mended = alerts.filter(({ rolledBack }) => !rolledBack);
  const sentences = [
    `${namesOf(undone)} ${undone.length > 1 ? 'work' : 'works'} on the earlier version, and the change did not ship.`,
    mended.length > 0 && `${namesOf(mended)} recovered.`,
    others.open > 0 && `Still open: ${others.open}.`,
  ];
  return {
    title: `ROLLED BACK: ${subjectOf(input)}`,
    tone: 'info',
    lead: sentences.filter(Boolean).join(' '),
    facts:
      undone.length === 1
        ? [{ label: 'Cause', lines: undone.flatMap(({ cause }) => cause ?? []) }]
        : [],
    commands: [],
    links: [linkTo(input)],
  };
}

/** Chat is told of a superseded alert only if it never heard of the successor, and that is over. */
function closingCard(input: CardInput): Card {
  const { alerts, first, others } = input;
  const retired = alerts.filter(({ endReason }) => endReason !== 'superseded');
  const superseded = alerts.filter(({ endReason }) => endReason === 'superseded');
  const sentences = [
    retired.length > 0 &&
      `Not recovered, but stopped, deleted, given up or no longer watched: ${namesOf(retired)}.`,
    superseded.length > 0 &&
      `Another alert took over for ${namesOf(superseded)}, and has since ended.`,
    others.open > 0 && `Still open: ${others.open}.`,
  ];
  return {
    title: `${superseded.length > 0 ? 'ENDED' : 'RETIRED'}: ${subjectOf(input)}`,
    tone: 'info',
    lead: sentences.filter(Boolean).join(' '),
    facts: alerts.length === 1 ? [{ label: 'It was', lines: [first.summary] }] : [],
    commands: [],
    links: [linkTo(input)],
  };
}

function headingOf(input: CardInput, severity: string): string {
  if (input.kind === 'opened') return severity.toUpperCase();
  if (escalates(input)) return 'NOW CRITICAL';
  if (input.kind === 'joined') return 'GROWING';
  if (input.kind === 'updated' && input.alerts.every(({ retrying }) => retrying)) return 'RETRYING';
  return input.kind === 'reminder' ? 'STILL OPEN' : input.kind.toUpperCase();
}

/** `provider-failed on prod/1`, or a cause and `30 machines in 3 models`. */
function subjectOf(input: CardInput): string {
  const { alerts, first, incident, kind } = input;
  if (!isShared(input)) return `${first.rule} on ${first.subject.name}`;
  const size =
    incident?.open && kind !== 'recovered' && kind !== 'closed' ? incident.size : sizeOf(alerts);
  return `${titleOf(first)}: ${size}`;
}

/** What is wrong with the first alert, and for how long. */
function leadOf({ first, at, acks }: CardInput): string {
  const { summary, usual, resolvedAt, retrying } = first;
  const span = formatDuration(lasted(first, at));
  const ack = acks[first.id];
  const sentences = [
    retrying
      ? `It is being tried again, and stays open until it works. It was: ${summary}`
      : summary,
    resolvedAt ? `It lasted ${span}, and has since ended.` : `Going on for ${span}.`,
    usual &&
      `"${usual.stage}" usually takes ${formatDuration(usual.p50Seconds * SECOND)}, and 95% are done in ${formatDuration(usual.p95Seconds * SECOND)}.`,
    ack && `Acknowledged by ${ack.author}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function describeEvidence(
  { source, name, status, since, phase, role, host }: Evidence,
  at: number,
): string {
  if (phase === 'gone') return `${source}: ${name} is no longer listed`;
  const span = since ? `, for ${formatDuration(at - Date.parse(since))}` : '';
  return `${source}: ${name} is ${status}${role === 'replica' && host ? ` on ${host}` : ''}${span}`;
}

const lasted = ({ since, openedAt, resolvedAt, wellSince }: Alert, at: number): number =>
  (resolvedAt ? Date.parse(wellSince ?? resolvedAt) : at) - Date.parse(since ?? openedAt);

function namesOf(alerts: Alert[], most = 12): string {
  const names = alerts.map(({ subject }) => truncate(subject.name, 60));
  return listOf(names, most);
}

function linkTo(input: CardInput): Card['links'][number] {
  const { kind, alerts, first, externalUrl } = input;
  if (kind === 'digest' && alerts.length > 1)
    return { label: 'Open in stallwatch', url: `${externalUrl}/` };
  // The id is what `stallwatch ack` and `stallwatch silence` take.
  const id = isShared(input) ? first.incident : first.id;
  return { label: `Open ${id.slice(0, 8)} in stallwatch`, url: alertUrl(externalUrl, first) };
}

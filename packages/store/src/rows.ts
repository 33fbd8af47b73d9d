import {
  filterValuesOf,
  isListPart,
  iso,
  placeOfAlert,
  recordsAbout,
  titleOf,
  truncate,
  type AlertChange,
  type Event,
  type EventOf,
  type Position,
  type ReceiverFailure,
  type Silence,
  type Site,
  type Step,
} from '@stallwatch/core';
import { timeValue } from './database.ts';

/** A table's name, and a row for it. */
export type Row = [table: string, row: object];

/** Rows that no later event changes, so that they need be made only as fast as they are written. */
export interface LazyRows {
  rows: Iterator<Row>;
}

/**
 * A row version that sorts in log order. Each event has two: step 0 for a baseline written before
 * it, and step 1 for its own rows.
 */
export const versionOf = ({ epoch, offset }: Position, step: 0 | 1): string =>
  String((BigInt(epoch) << 48n) + BigInt(offset * 2 + step));

/** SQL for `versionOf(position, 0)`, in tables that have `epoch` and `offset`. */
export const EVENT_VERSION_SQL = '(bitShiftLeft(toUInt64(epoch), 48) + offset * 2)';

export const eventRow = (
  site: Site,
  event: Event,
  { epoch, offset }: Position,
  body = JSON.stringify(event),
): Row => [
  'stored_events',
  { site: site.name, epoch, offset, at: timeValue(site.wallTime()), type: event.type, body },
];

/** What an event adds to the query tables, apart from its changes to records. */
export function reportRows(site: Site, step: Step, position: Position): Row[] {
  const at = timeValue(site.wallTime());
  const version = versionOf(position, 1);
  return [...(step.applied ? eventRows(site, step) : []), ...step.silences.map(silenceRow)].map(
    ([table, row]) => [table, { site: site.name, at, version, ...row }],
  );
}

function silenceRow(silence: Silence): Row {
  const { id, startsAt, endsAt, author, comment } = silence;
  const times = { starts_at: timeValue(startsAt), ends_at: timeValue(endsAt) };
  return ['stored_silences', { id, ...times, author, comment, body: JSON.stringify(silence) }];
}

/** As JSON: each scope that cannot be read, and how many milliseconds ago it last was. Empty unless that is all that is amiss. */
function unreadScopes(site: Site, source: string): string {
  const { unreadSince = {}, hidden = [], doubted } = site.sources.get(source) ?? {};
  const scopes = Object.entries(unreadSince).map(([id, since]) => ({
    scope: site.get(id)?.name ?? id,
    ageMs: since ? site.now - since : null,
  }));
  const isMore = hidden.length > 0 || doubted || Object.keys(unreadSince).some(isListPart);
  return scopes.length === 0 || isMore ? '' : JSON.stringify(scopes);
}

function pollRow(site: Site, event: EventOf<'poll' | 'poll-failed'>, { changes }: Step): object {
  const ok = event.type === 'poll';
  return {
    source: event.source,
    ok,
    took_ms: event.tookMs,
    changes: ok ? changes.length : 0,
    malformed: ok ? event.coverage.malformed : 0,
    error: ok ? '' : event.error,
    next_in_ms: event.nextInMs,
    unread: ok ? unreadScopes(site, event.source) : '',
  };
}

interface Activity {
  type: string;
  actor: string;
  detail: string;
  incident?: string;
  severity?: string;
}

/** Every row has every column, since a batch has one header. */
const activityRows = (
  alerts: string[],
  { type, actor, detail, incident, severity }: Activity,
): Row[] =>
  alerts.map((alert) => ['stored_activity', { alert, type, actor, detail, incident, severity }]);

function eventRows(site: Site, step: Step): Row[] {
  const { event } = step;
  switch (event.type) {
    case 'poll':
    case 'poll-failed':
      return [['stored_polls', pollRow(site, event, step)]];
    case 'alert': {
      const { alert, revision } = event;
      const row: Row = [
        'stored_alerts',
        alertRow(event, (time) => Math.min(time, site.wallTime())),
      ];
      return revision > 1
        ? [row]
        : [row, ['stored_alert_places', { alert: alert.id, ...placeOfAlert(site, alert) }]];
    }
    case 'acknowledged': {
      const {
        alert,
        author: actor,
        comment: detail,
        incident,
        severity = incident?.severity,
      } = event;
      return activityRows([alert], {
        type: 'acknowledged',
        actor,
        detail,
        incident: incident?.id,
        severity,
      });
    }
    case 'unacknowledged':
      return activityRows([event.alert], {
        type: 'unacknowledged',
        actor: event.author,
        detail: '',
        incident: event.incident,
        severity: 'critical',
      });
    case 'notification-sent':
      return activityRows(event.alerts, {
        type: 'delivered',
        actor: event.receiver,
        detail: event.kind,
      });
    case 'notification-refused':
      return activityRows(event.again ? [] : event.alerts, {
        type: 'refused',
        actor: event.receiver,
        detail: `${event.kind}: ${event.error}`,
      });
    case 'receiver-status':
      return [['stored_receivers', receiverRow(event.receiver, event.failure)]];
    default:
      return [];
  }
}

export function receiverRow(receiver: string, failure: ReceiverFailure | undefined): object {
  const { since = 0, error = '', waiting = 0, alert = '' } = failure ?? {};
  const failing = failure !== undefined;
  return { receiver, failing, since: timeValue(since), error, waiting, alert };
}

/** `correct` may change the alert's times, where a wrong clock gave them. */
export function alertRow(event: AlertChange, correct: (time: number) => number): object {
  const { revision, alert: logged } = event;
  const fix = <T extends string | null>(text: T): T | string =>
    text && iso(correct(Date.parse(text)));
  const alert = {
    ...logged,
    evidence: logged.evidence.map((one) => ({ ...one, since: fix(one.since) })),
    since: fix(logged.since),
    openedAt: fix(logged.openedAt),
    resolvedAt: fix(logged.resolvedAt),
    wellSince: logged.wellSince && fix(logged.wellSince),
  };
  const { id, rule, severity, summary, cause, affected, preexisting, subject, evidence } = alert;
  const time = (text: string): string => timeValue(Date.parse(text));
  return {
    ...{ id, revision, rule, severity, summary, cause, affected, preexisting },
    ...{ name: subject.name, kind: subject.kind, source: subject.source, scope: subject.scope },
    ...{ incident: alert.incident, title: titleOf(alert), hosts: alert.hosts, zones: alert.zones },
    ...filterValuesOf(alert),
    records: [...new Set([subject.id, ...evidence.map((record) => record.id)])],
    about: recordsAbout(alert),
    since: time(alert.since ?? alert.openedAt),
    opened_at: time(alert.openedAt),
    resolved_at: alert.resolvedAt && time(alert.resolvedAt),
    end_reason: alert.endReason,
    body: JSON.stringify(alert),
  };
}

export function rejectedRow(
  position: Position,
  what: { site: string; reason: string; body: string },
  at: number,
): Row {
  const { epoch, offset } = position;
  const { site, reason, body } = what;
  return [
    'stored_rejected',
    {
      site: truncate(site, 200),
      epoch,
      offset,
      at: timeValue(at),
      reason,
      body: truncate(body, 100_000),
    },
  ];
}

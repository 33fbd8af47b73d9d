import {
  durationSchema,
  iso,
  labelTexts,
  listOf,
  MINUTE,
  plain,
  titleOf,
  type Alert,
} from '@stallwatch/core';
import { secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { alertUrl, runbookUrl } from '../card.ts';
import { commonKeys, isNotice, type Notice, type ReceiverType } from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('alertmanager'),
  ...commonKeys({ groupWait: '0s' }),
  url: secretUrlSchema.describe("Alertmanager's address, which may hold `user:password@`"),
  resendEvery: durationSchema
    .refine((ms) => ms > 0, 'use more than 0s')
    .prefault('1m')
    .describe(
      'How often open alerts are sent again. Each lasts 15 minutes or four of these intervals, whichever is longer',
    ),
});

function alertOf(
  alert: Alert,
  { endsAt, externalUrl }: { endsAt: number; externalUrl: string },
): object {
  const { id, rule, site, subject, preexisting } = alert;
  return {
    // Alertmanager identifies an alert by its labels, so they must not change. Severity and subject
    // can, and `requests` then ends the alert with the old labels.
    labels: {
      alertname: rule,
      severity: preexisting ? 'info' : alert.severity,
      site,
      source: subject.source,
      scope: plain(subject.scope ?? ''),
      kind: subject.kind,
      name: plain(subject.name),
      stallwatch_id: id,
      incident: alert.incident,
      preexisting: preexisting ? 'true' : '',
    },
    annotations: {
      summary: plain(alert.summary),
      incident_title: plain(titleOf(alert)),
      description: plain(alert.cause ?? ''),
      suggestion: alert.suggestion ?? '',
      witnesses: alert.evidence
        .map(({ source, name, status }) => plain(`${source}: ${name} is ${status}`))
        .join('\n'),
      affected: plain(listOf(alert.affected, 20)),
      // A vendor's labels can change at any time, so they are no part of the alert's identity.
      labels: labelTexts(alert.labels).join('\n'),
      end_reason: alert.endReason ?? '',
      rolled_back: alert.rolledBack ? 'true' : '',
      runbook_url: runbookUrl(externalUrl, alert),
    },
    startsAt: alert.openedAt,
    endsAt: iso(Math.max(endsAt, Date.parse(alert.openedAt))),
    generatorURL: alertUrl(externalUrl, alert),
  };
}

function noticeOf({ kind, at, title, text, problem }: Notice, lease: number): object {
  const ends = {
    test: at + MINUTE,
    'log-lost': lease,
    'log-back': at,
    impaired: lease,
    repaired: at,
  };
  return {
    labels: problem
      ? { alertname: 'stallwatch-impaired', ...problem }
      : kind === 'test'
        ? { alertname: 'stallwatch-test', severity: 'info' }
        : { alertname: 'stallwatch-log-lost', severity: 'critical' },
    annotations: { summary: title, description: text },
    startsAt: iso(at),
    endsAt: iso(Math.max(at, ends[kind])),
  };
}

export const alertmanager = {
  type: 'alertmanager',
  configSchema,
  destination: ({ url }) => [url],
  capabilities: ({ resendEvery }) => ({
    kinds: ['opened', 'digest', 'updated', 'recovered', 'closed'],
    resendEvery,
    maxAlerts: 200,
  }),
  requests(config, message) {
    const url = `${config.url.replace(/\/(api\/v2\/alerts\/?)?$/, '')}/api/v2/alerts`;
    // Long enough to outlast a restart of ours, so that Alertmanager announces no false recovery.
    const lease = Date.now() + Math.max(15 * MINUTE, 4 * config.resendEvery);
    if (isNotice(message)) return [{ url, body: [noticeOf(message, lease)] }];
    const { externalUrl, formerSeverity, formerSubject = {}, at } = message;
    const body = message.alerts.flatMap((alert) => {
      const severity = alert.preexisting ? undefined : formerSeverity[alert.id];
      const current = alertOf(alert, {
        endsAt: alert.resolvedAt ? Date.parse(alert.resolvedAt) : lease,
        externalUrl,
      });
      const subject = formerSubject[alert.id];
      const former = {
        ...alert,
        severity: severity ?? alert.severity,
        subject: subject ?? alert.subject,
      };
      return (severity ?? subject)
        ? [alertOf(former, { endsAt: at, externalUrl }), current]
        : [current];
    });
    return [{ url, body }];
  },
} satisfies ReceiverType<z.infer<typeof configSchema>>;

import type { TargetFlags } from '@stallwatch/app';
import {
  count,
  endingOf,
  formatDuration,
  listOf,
  localTime,
  ownRunbookOf,
  plain,
  truncate,
  type Alert,
  type Pending,
} from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { describeDue, severityStyle, wrap } from '../alertText.ts';
import { withApi } from '../api.ts';
import { listCandidates } from '../names.ts';
import { paint, print, printJson, printNote, styleOf, timeFlag } from '../terminal.ts';

type Why = Output<'why'>;
type Node = Why['nodes'][number];

const NOTES: Partial<Record<Node['state'], string>> = {
  unread: 'cannot be read, so this may be out of date',
  ignored: 'in trouble that the configuration ignores',
};

export async function why(
  name: string,
  flags: TargetFlags & { at?: string; json?: boolean },
): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('why', { name, at: timeFlag('--at', flags.at) }),
  ).catch(listCandidates);
  if (flags.json) return printJson(result);
  const { nodes, changes, episodes, caveats, at } = result;
  print(`${headlineOf(result)}\n`);
  for (const line of linesOf(nodes, Date.parse(at))) print(line);
  if (changes.length > 0)
    print(
      `\n${paint('bold', nodes[0]?.state === 'well' ? 'Recent changes' : 'Changes just before')}`,
    );
  for (const change of changes)
    print(
      `  ${localTime(change.at)}  ${truncate(plain(`${change.name} (${change.source}): ${change.text}`), 120)}`,
    );
  if (episodes.length > 0) print(`\n${paint('bold', 'Earlier episodes')}`);
  for (const episode of episodes) {
    const { id, rule, subject, openedAt, resolvedAt } = episode;
    const lasted = formatDuration(Date.parse(resolvedAt ?? openedAt) - Date.parse(openedAt));
    print(
      `  ${localTime(openedAt)}  ${id.slice(0, 8)} ${rule} on ${plain(subject.name)}, ${endingOf(episode) ?? 'ended'} after ${lasted}`,
    );
  }
  for (const caveat of caveats) printNote(caveat);
}

function headlineOf({ well, idle, nodes, at }: Why): string {
  const [root] = nodes;
  const what = plain(`${root?.subject.kind ?? ''} ${root?.subject.name ?? ''}`);
  if (well && idle)
    return `At ${localTime(at)}, ${what} is not running: it is ${plain(idle)}. No rule takes that for trouble.`;
  if (well) return paint('green', `All is well with ${what} at ${localTime(at)}.`);
  if (root?.state === 'well')
    return `Nothing was wrong with ${what} at ${localTime(at)}, and nothing later is known.`;
  const [alerts, pending] = [
    nodes.flatMap((node) => node.alerts).length,
    nodes.flatMap((node) => node.pending).length,
  ];
  const found = [
    alerts > 0 && count(alerts, 'open alert'),
    pending > 0 && `${count(pending, 'trouble')} with no alert yet`,
  ].filter(Boolean);
  return `At ${localTime(at)}, ${what} ${found.length > 0 ? `waits on ${found.join(' and ')}` : 'is not known to be well, and no alert is due'}.`;
}

/** The node at the head of `nodes`, with its branches, which follow it. */
function linesOf([node, ...below]: Node[], now: number): string[] {
  if (!node) return [];
  const starts = below.flatMap(({ depth }, index) => (depth === node.depth + 1 ? index : []));
  const branches = [
    ...starts.map((start, index) => linesOf(below.slice(start, starts[index + 1]), now)),
    ...node.folded.map(({ kind, well, count: size, names }) => [
      paint(
        'dim',
        plain(
          `${well ? count(size, kind) : `${size} more`} ${size === 1 ? 'is' : 'are'} ${well ? 'well' : 'not well'}: ${size > names.length ? `${names.join(', ')}…` : listOf(names)}`,
        ),
      ),
    ]),
  ];
  const rail = branches.length > 0 ? '│  ' : '   ';
  return [
    titleOf(node),
    ...detailsOf(node, now).map((line) => rail + line),
    ...branches.flatMap((lines, index) => {
      const isLast = index === branches.length - 1;
      return lines.map(
        (line, row) => (row === 0 ? (isLast ? '└─ ' : '├─ ') : isLast ? '   ' : '│  ') + line,
      );
    }),
  ];
}

function titleOf({ relation, subject, state, repeated }: Node): string {
  const note = repeated ? 'see above' : NOTES[state];
  const link = relation === 'root' || relation === 'has' ? '' : `${relation} `;
  return `${link}${subject.kind} ${paint('bold', plain(subject.name))}${note ? paint('dim', ` (${note})`) : ''}`;
}

function detailsOf({ witnesses, alerts, pending, state, depth }: Node, now: number): string[] {
  // What only holds the trouble, as an application does, would just repeat it.
  const shown = state === 'holds trouble' && depth > 0 ? [] : witnesses;
  const indent = ' '.repeat(3 * depth + 5);
  const told = (one: Alert | Pending, heading: string): string[] => [
    heading,
    ...wrap([one.summary, one.cause].filter(Boolean).join(' '), indent)
      .split(`\n${indent}`)
      .map((line) => `  ${line}`),
    ...[ownRunbookOf(one) ?? []].flat().map((url) => `  Runbook: ${url}`),
    ...(one.suggestion?.split('\n') ?? []).map(
      (line) => `  ${paint(line.startsWith('#') ? 'dim' : 'cyan', plain(line))}`,
    ),
  ];
  return [
    ...shown.map(({ source, name, status, message, phase, health, since, current, role, host }) => {
      const lasted = since ? ` for ${formatDuration(Math.max(0, now - Date.parse(since)))}` : '';
      const isPlain = !current || (health === 'well' && alerts.length > 0);
      const place = role === 'replica' && host ? ` on ${plain(host)}` : '';
      const said =
        message && message !== status
          ? `: ${truncate(plain(message), health === 'unwell' && phase === 'running' ? 200 : 70)}`
          : '';
      return `${plain(source)}: ${plain(name)} ${current ? 'is' : 'was last'} ${paint(isPlain ? undefined : styleOf({ phase, health }), plain(status))}${place}${current ? lasted : ''}${said}`;
    }),
    ...alerts.flatMap((alert) =>
      told(
        alert,
        `${paint(severityStyle(alert), alert.severity.toUpperCase())} ${alert.rule} ${alert.id.slice(0, 8)}, open since ${localTime(alert.openedAt)}${alert.retrying ? ', and being tried again' : ''}`,
      ),
    ),
    ...pending.flatMap((one) =>
      told(
        one,
        `${paint('yellow', 'PENDING')} ${one.rule}: a ${one.severity} alert opens ${describeDue(one, now)}, unless this changes`,
      ),
    ),
  ];
}

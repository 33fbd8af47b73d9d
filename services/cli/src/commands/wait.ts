import { loadConfig, sourcesOf, tuningOf, type ConfigFlags } from '@stallwatch/app/config';
import { pushReaderOf, waitFor } from '@stallwatch/app/wait';
import { describeMatch, localTime, messageOf, plain, SECOND } from '@stallwatch/core';
import type { Goal, Outstanding } from '@stallwatch/review/gate';
import { monotonic, redact, shutdownSignal } from '@stallwatch/runtime';
import { describeAlert, wrap } from '../alertText.ts';
import { durationFlag, paint, print, printJson, printNote } from '../terminal.ts';
import { ChangeLog, StatusLine } from '../wait/display.ts';
import { tellGitHub } from '../wait/github.ts';
import { goalIn, type GoalFlags } from '../wait/goal.ts';
import { writeJunit } from '../wait/junit.ts';
import {
  caseOfAll,
  casesOf,
  labelOf,
  STATUSES,
  verdictOf,
  type Case,
  type Outcome,
} from '../wait/outcome.ts';

type Flags = ConfigFlags & GoalFlags & { timeout: string; json?: boolean; junit?: string };

const MOST_SHOWN = 20;

export async function wait(matchers: string[], flags: Flags): Promise<number> {
  const started = monotonic();
  const goal = goalIn(matchers, flags);
  const writeReport = (cases: Case[]): void => {
    const name = `stallwatch wait ${describeMatch(goal.match)}`;
    if (flags.junit) writeJunit(flags.junit, name, cases, monotonic() - started);
  };
  const report = (verdict: string, cases: Case[]): void => {
    if (process.env.GITHUB_ACTIONS === 'true')
      tellGitHub(verdict, cases, process.env.GITHUB_STEP_SUMMARY);
    writeReport(cases);
  };

  // A bad path is found now and not in an hour, and a wait that is killed leaves no earlier one's success.
  writeReport([caseOfAll(goal, 'The wait did not end.')]);
  const outcome = await outcomeOf(goal, flags, started).catch((error: unknown) => {
    report('The wait could not be made.', [caseOfAll(goal, redact(messageOf(error)))]);
    throw error;
  });
  (flags.json ? printAsJson : printAsText)(outcome);
  report(verdictOf(outcome), casesOf(outcome));
  return STATUSES[outcome.result];
}

async function outcomeOf(goal: Goal, flags: Flags, started: number): Promise<Outcome> {
  const timeout = durationFlag('--timeout', flags.timeout);
  const config = await loadConfig(flags, {
    unneeded: ['receivers', 'tokens', 'trustedProxy', 'watchdog'],
  });
  // What pages nobody must still fail the deployment that broke it.
  const policy = { ...tuningOf(config), ignore: undefined };
  // These can throw, and after the timer has started that would keep the process alive until it ran out.
  const [sources, readPush] = [sourcesOf(config, process.env), pushReaderOf(config)];

  const [interrupted, timeUp] = [shutdownSignal(), new AbortController()];
  const timer = setTimeout(() => timeUp.abort(), Math.min(timeout, 2 ** 31 - 1));
  const display = new (process.stderr.isTTY ? StatusLine : ChangeLog)(started, goal.until);
  const progress = await waitFor(
    {
      ...{ goal, policy, sources, readPush, env: process.env },
      onProgress: (now) => display.show(now),
      onNote(text) {
        display.clear();
        printNote(text);
      },
    },
    AbortSignal.any([interrupted, timeUp.signal]),
  ).finally(() => {
    clearTimeout(timer);
    display.close();
  });
  const cutShort = interrupted.aborted ? 'interrupted' : 'timeout';
  const result = progress?.hasFailed ? 'failed' : progress?.settled ? 'up' : cutShort;
  return { goal, result, progress, tookMs: monotonic() - started };
}

function printAsJson({ result, tookMs, progress }: Outcome): void {
  const { up = 0, total = 0, alerts = [], outstanding = [] } = progress ?? {};
  printJson({ result, seconds: Math.round(tookMs / SECOND), up, total, alerts, outstanding });
}

function printAsText(outcome: Outcome): void {
  const { result, progress: { alerts = [], outstanding = [] } = {} } = outcome;
  const parts = [
    ...alerts.map((alert) => `${describeAlert(alert, { times: false })}\n`),
    ...outstanding.filter(({ final }) => final || result === 'timeout').map(describeOutstanding),
  ];
  for (const part of parts.slice(0, MOST_SHOWN)) print(part);
  if (parts.length > MOST_SHOWN)
    print(`And ${parts.length - MOST_SHOWN} more. Use --json for all.`);
  print(paint(result === 'up' ? 'green' : 'red', verdictOf(outcome)));
}

function describeOutstanding(one: Outstanding): string {
  const { stage, since, why, dueAt } = one;
  const head = `${paint('bold', plain(labelOf(one)))}: ${plain(stage)}${since ? paint('dim', ` since ${localTime(since)}`) : ''}`;
  return why && dueAt
    ? `${head}\n  ${wrap(`${why} Its deadline is ${localTime(dueAt)}.`, '  ')}`
    : head;
}

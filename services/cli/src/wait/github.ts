import { appendFileSync } from 'node:fs';
import { messageOf } from '@stallwatch/core';
import { codeBlock, md, table } from '@stallwatch/review/markdown';
import { printNote } from '../terminal.ts';
import { labelOf, type Case } from './outcome.ts';

/** GitHub shows no more errors than this for a step. */
const MOST_ANNOTATIONS = 10;
/** It drops a summary of over 1 MiB. */
const MOST_ROWS = 200;

const ICONS = { passed: '✅', failed: '❌', unfinished: '⏳' };

const escaped = (text: string, special: RegExp): string =>
  text.replace(special, encodeURIComponent);

/** Gives annotations and a step summary. The runner reads commands from standard error too, which keeps `--json` whole. */
export function tellGitHub(verdict: string, cases: Case[], summaryFile: string | undefined): void {
  const failed = cases.filter(({ state }) => state === 'failed').slice(0, MOST_ANNOTATIONS);
  for (const one of failed) {
    const text = one.details.includes(one.message) ? one.details : `${one.message}\n${one.details}`;
    process.stderr.write(
      `::error title=${escaped(labelOf(one), /[%\r\n:,]/g)}::${escaped(text.trim(), /[%\r\n]/g)}\n`,
    );
  }
  if (!summaryFile) return;

  const rows = cases
    .slice(0, MOST_ROWS)
    .map((one) => [ICONS[one.state], md(labelOf(one)), md(one.message.slice(0, 1000))]);
  const blocks = [
    `### stallwatch: ${md(verdict)}`,
    table(['', 'What', 'Why'], rows),
    ...(cases.length > MOST_ROWS ? [`And ${cases.length - MOST_ROWS} more.`] : []),
    ...failed.flatMap((one) =>
      one.details
        ? [`**${md(labelOf(one))}**`, ...codeBlock(one.details.slice(0, 10_000), 'text')]
        : [],
    ),
  ];
  try {
    appendFileSync(summaryFile, `${blocks.join('\n\n')}\n\n`);
  } catch (error) {
    printNote(`The step summary was not written (${messageOf(error)}). Check GITHUB_STEP_SUMMARY.`);
  }
}

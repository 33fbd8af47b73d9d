import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, plain, SECOND, UserError } from '@stallwatch/core';
import xml from 'xmlbuilder';
import { labelOf, type Case } from './outcome.ts';

export function writeJunit(file: string, name: string, cases: Case[], tookMs: number): void {
  const counted = (state: Case['state']): number =>
    cases.filter((one) => one.state === state).length;
  const suite = xml
    .create('testsuites', { encoding: 'UTF-8', invalidCharReplacement: '\uFFFD' })
    .element('testsuite', {
      name: plain(name),
      ...{ tests: cases.length, failures: counted('failed'), skipped: counted('unfinished') },
      time: (tookMs / SECOND).toFixed(3),
    });
  for (const one of cases) {
    const { subject, state, message, details } = one;
    const classname = plain(
      ['stallwatch', subject.source, subject.scope].filter(Boolean).join('.'),
    );
    const test = suite.element('testcase', { classname, name: plain(labelOf(one)) });
    if (state === 'failed') test.element('failure', { message }, details || message);
    if (state === 'unfinished') test.element('skipped', { message });
  }
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${suite.end({ pretty: true })}\n`);
  } catch (error) {
    throw new UserError(
      `--junit: cannot write ${file} (${messageOf(error)}). Give a path that you may write to.`,
    );
  }
}

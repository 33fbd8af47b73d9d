import { readFileSync } from 'node:fs';
import { parseDuration } from '@stallwatch/core';
import { RULE_NAMES, RULES } from '@stallwatch/rules';
import { expect, test } from 'vitest';

const runbook = readFileSync(new URL('../../docs/runbook.md', import.meta.url), 'utf8');
const [intro, ...sections] = runbook.split(/^## /m);

test('the runbook has a section for each rule, in order of precedence', () => {
  expect(sections.map((section) => section.split('\n', 1)[0])).toEqual([
    ...RULE_NAMES,
    'Rules of your own',
  ]);
});

test('its table gives the deadlines and severities of the code', () => {
  const rows = [...intro.matchAll(/^\| \[(.+)\]\(#\1\) +\| (\S+) +\| (\S+) +\|$/gm)];
  expect(rows.map(([, name, after, severity]) => [name, parseDuration(after), severity])).toEqual(
    RULES.map(({ name, after, critical }) => [name, after, critical ? 'critical' : 'warning']),
  );
});

test.each(sections.map((section) => [section.split('\n', 1)[0], section]))(
  '%s says when it ends',
  (_, section) => {
    expect(section).toContain('**It ends**');
  },
);

import { readFileSync } from 'node:fs';
import { tuningOf, tuningSchema } from '@stallwatch/app';
import { checkSaved } from '@stallwatch/check';

export const NOW = Date.parse('2026-12-01T09:00:30Z');
const policy = tuningOf(tuningSchema.parse({}));

export const sample = (name) =>
  readFileSync(new URL(`samples/${name}.txt`, import.meta.url), 'utf8');

/** What the real Nomad printed, by command, with ids made `ID`. */
export const NOMAD = Object.fromEntries(
  sample('nomad-1.11')
    .split(/^\$ nomad /m)
    .slice(1)
    .map((text) => [
      text
        .split('\n')[0]
        .replace(/[\da-f-]{36}/, `ID${/Status += blocked/.test(text) ? ' (blocked)' : ''}`),
      `$ nomad ${text}`,
    ]),
);

export function check(...contents) {
  async function* files() {
    for (const [n, one] of contents.entries())
      yield {
        name: `file${n}`,
        text: typeof one === 'string' ? one : JSON.stringify(one, null, 2),
      };
  }
  return checkSaved(files(), { policy, at: NOW });
}

/** `rule name` for each finding, or else `clear` or `unsure`. */
export async function verdicts(...contents) {
  const { findings, result } = await check(...contents);
  return findings.length > 0
    ? findings.map(({ rule, subject }) => `${rule} ${subject.name}`).sort()
    : [result];
}

/** Aligns rows as Go's tabwriter and `column -t` do. */
export function aligned(rows) {
  const widths = rows[0].map((_, column) =>
    Math.max(...rows.map((row) => (row[column] ?? '').length)),
  );
  return rows
    .map((row) => row.map((cell = '', column) => cell.padEnd(widths[column])).join('  '))
    .join('\n');
}

export function boxed(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const border = `+${widths.map((width) => '-'.repeat(width + 2)).join('+')}+`;
  const [heading, ...body] = rows.map(
    (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`,
  );
  return [border, heading, border, ...body, border].join('\n');
}

/** `juju status` of applications whose units have these workload statuses, each on a machine of its own. */
export function jujuStatus(applications, model = 'prod') {
  const units = Object.entries(applications).flatMap(([name, statuses]) =>
    statuses.map((status, n) => [`${name}/${n}`, status]),
  );
  return [
    [
      ['Model', 'Controller', 'Cloud/Region', 'Version', 'SLA', 'Timestamp'],
      [model, 'lab', 'metal/default', '3.6.8', 'unsupported', '09:00:30Z'],
    ],
    [
      ['App', 'Version', 'Status', 'Scale', 'Charm', 'Channel', 'Rev', 'Exposed', 'Message'],
      ...Object.entries(applications).map(([name, { length }]) => [
        ...[name, '14.2', 'active', `${length}`, name, 'latest/stable', '12', 'no', 'Ready'],
      ]),
    ],
    [
      ['Unit', 'Workload', 'Agent', 'Machine', 'Public address', 'Ports', 'Message'],
      ...units.map(([name, status], n) => [
        ...[name, status, 'idle', `${n}`, `192.0.2.${n + 10}`, '5432/tcp'],
        `The cluster is online, and this unit is ${status} for now`,
      ]),
    ],
    [
      ['Machine', 'State', 'Address', 'Inst id', 'Base', 'AZ', 'Message'],
      ...units.map((_, n) => [
        ...[
          `${n}`,
          'started',
          `192.0.2.${n + 10}`,
          `host-${n}`,
          'ubuntu@22.04',
          'default',
          'Deployed',
        ],
      ]),
    ],
  ]
    .map(aligned)
    .join('\n\n');
}

const eachLine = (change) => (text) => text.split('\n').map(change).join('\n');

/** What becomes of text on its way to a ticket. */
export const MANGLINGS = {
  'as it is': (text) => text,
  'in a fence amid prose': (text) =>
    `Hi all: it's stuck, error unknown. Status:\n\n\`\`\`console\n${text}\n\`\`\`\n\nAny ideas? Thanks.\n`,
  indented: eachLine((line) => `    ${line}`),
  quoted: eachLine((line) => `> > ${line}`.trimEnd()),
  'behind time stamps': eachLine(
    (line, n) => `2026-12-01T09:00:${String(n % 60).padStart(2, '0')}.1234567Z ${line}`,
  ),
  'behind bars': eachLine((line) => `    | ${line}`),
  'behind a label': eachLine((line, n) => `2026-12-01 09:00:00.${100 + n} | controller | ${line}`),
  coloured: (text) =>
    text.replace(
      /\b(active|blocked|error|down|started|pending|ERROR)\b/g,
      '\u001B[1;91m$1\u001B[0m',
    ),
  'with no-break spaces': (text) => text.replaceAll('  ', '\u00A0 '),
  'printed twice': (text) => `${text}\n\n${text}`,
  'with trailing spaces stripped': eachLine((line) => line.trimEnd()),
};

/** These would spoil YAML. */
export const TABLE_MANGLINGS = {
  ...MANGLINGS,
  'with addresses edited': (text) =>
    text.replace(/192\.0\.2\.\d+/g, (address) =>
      address.endsWith('1') ? 'x.x' : '<redacted-public-address>',
    ),
  'with runs of spaces made one': (text) => text.replace(/ +/g, ' ').replace(/^ /gm, ''),
  'with tabs': (text) => text.replace(/(?<=\S) {2,}/g, '\t'),
  'double spaced': (text) => text.replaceAll('\n', '\n\n'),
};

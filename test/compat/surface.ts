import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unique } from '@stallwatch/core';
import { expect } from 'vitest';
import { RECORDING } from './scenario.ts';

/** The path and type of each field in a JSON value. */
function fieldsOf(value, path) {
  if (value === null) return [path, `${path}: null`];
  if (Array.isArray(value)) return [path, ...value.flatMap((one) => fieldsOf(one, `${path}[]`))];
  if (typeof value !== 'object') return [path, `${path}: ${typeof value}`];
  return [path, ...Object.entries(value).flatMap(([key, one]) => fieldsOf(one, `${path}.${key}`))];
}

/** The path of each key that a JSON Schema has, and each value that it names. */
function keysOf(schema, path, root = schema, seen = []) {
  if (typeof schema !== 'object') return [];
  const within = (inner, step = '') => keysOf(inner, path + step, root, seen);
  const { $ref, properties = {}, items, additionalProperties, propertyNames } = schema;
  if ($ref) {
    const [, ...steps] = $ref.split('/');
    const target = steps.reduce((node, step) => node?.[step], root);
    return seen.includes($ref) ? [path] : keysOf(target, path, root, [...seen, $ref]);
  }
  const variant = properties.type?.const ? `(${properties.type.const})` : '';
  return [
    path,
    ...[schema.enum ?? schema.const ?? []].flat().map((value) => `${path} = ${value}`),
    ...Object.entries(properties).flatMap(([key, one]) => within(one, `${variant}.${key}`)),
    ...['anyOf', 'oneOf', 'allOf']
      .flatMap((key) => schema[key] ?? [])
      .flatMap((one) => within(one)),
    ...within(items, '[]'),
    ...within(additionalProperties, '.*'),
    ...within(propertyNames, ' key'),
  ];
}

async function commandsOf(product) {
  const help = async (...args) => (await product.command([...args, '--help'])).stdout;
  const flagsIn = (text) =>
    text.match(/(?<=^ {2})-.*?(?= {2}|$)/gm).flatMap((usage) => {
      const value = /[<[]/.test(usage) ? ' VALUE' : '';
      return usage.match(/(?<!\w)--?\w[\w-]*/g).map((flag) => flag + value);
    });
  const top = await help();
  const lines = flagsIn(top).map((flag) => `flag ${flag}`);
  for (const name of top.match(/(?<=^ {2})\w+(?= [[<])/gm)) {
    const flags = name === 'help' ? [] : flagsIn(await help(name));
    lines.push(`command ${name}`, ...flags.map((flag) => `command ${name} ${flag}`));
  }
  return lines;
}

async function routesOf(product) {
  const document = await product.get('/openapi.json');
  const schemaIn = (part) => part?.content?.['application/json']?.schema;
  const lines = [];
  for (const [path, methods] of Object.entries(document.paths)) {
    for (const [method, { parameters = [], requestBody, responses }] of Object.entries(methods)) {
      const route = `route ${method.toUpperCase()} ${path}`;
      const parts = [
        ...parameters.map(({ name, schema }) => [`?${name}`, schema]),
        ['body', schemaIn(requestBody)],
        ...Object.entries(responses).map(([status, reply]) => [status, schemaIn(reply)]),
      ];
      const keys = parts.flatMap(([name, one]) => keysOf(one, `${route} ${name}`, document));
      // A value that a request may have is a promise. One that a reply may have is not.
      lines.push(route, ...keys.filter((key) => !/ (\d{3}|default)\S* = /.test(key)));
    }
  }
  for (const path of ['/', '/healthz', '/readyz'])
    lines.push(`route GET ${path} answers ${(await fetch(product.url + path)).status}`);
  return lines;
}

async function viewsOf(product) {
  const views = await product.json(
    'sql',
    "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'View'",
  );
  const lines = [];
  for (const { name } of views) {
    const from = name === 'status_at' ? "status_at(time = '2026-12-01 09:05:00')" : name;
    const columns = await product.json('sql', `DESCRIBE (SELECT * FROM ${from})`);
    lines.push(...columns.map((column) => `view ${name}.${column.name}: ${column.type}`));
  }
  return lines;
}

async function metricsOf(product) {
  const text = await (await fetch(`${product.url}/metrics`)).text();
  const labelled = [...text.matchAll(/^(stallwatch_\w+)\{(.*)\}/gm)].flatMap(([, name, labels]) =>
    labels.match(/\w+(?==")/g).map((label) => `${name}{${label}}`),
  );
  return [...text.match(/(?<=^# TYPE )stallwatch_.*/gm), ...labelled].map((one) => `metric ${one}`);
}

/** What the commands print and exit with. One that this release lacks is left out. */
async function outputsOf(product, alert, commands) {
  const failed = product.write('servers.json', [
    { ID: 's1', Name: 'web', Status: 'ERROR', Networks: {} },
  ]);
  const day = ['--from', '2026-12-01 09:00', '--to', '2026-12-01 12:00'];
  const tables = [
    ['check', failed],
    ['replay', RECORDING],
    ['run', '--dry-run'],
    ['silence', '--list'],
    ['status'],
    ['alerts'],
    ['incidents'],
    ['timeline', 'cedar', ...day],
    ['durations', ...day],
  ];
  const others = [
    ['silence', 'name=oak', '-m', 'new disks'],
    ['ack', alert],
    ['alerts', alert],
    ['why', 'elm'],
    ['report', ...day],
    ['backtest', ...day],
    ['stats', ...day],
    ['doctor'],
    ['forget', 'fir'],
  ];
  const lines = [];
  for (const args of [...others, ...tables]) {
    if (!commands.includes(`command ${args[0]}`)) continue;
    const name = `output ${args[0]}${args[1] === alert ? ' ID' : args[1] === '--list' ? ' --list' : ''}`;
    const { code, stdout, stderr } = await product.command([...args, '--json']);
    expect(stdout, stderr).not.toBe('');
    lines.push(`${name} exits ${code}`, ...fieldsOf(JSON.parse(stdout), `${name} --json `));
    if (!tables.includes(args)) continue;
    const [header] = (await product.command([...args, '--csv'])).stdout.split(/\r?\n/);
    lines.push(...header.split(',').map((column, n) => `${name} --csv column ${n + 1}: ${column}`));
  }
  return [
    ...lines,
    `output of a wrong flag exits ${(await product.command(['status', '--no'])).code}`,
  ];
}

/** Every name that a program can depend on, a line each, as the running product shows them. */
export async function surfaceOf({ product, inbox, alert }) {
  const root = join(dirname(product.program[1]), '..');
  const schema = JSON.parse(readFileSync(join(root, 'stallwatch.schema.json'), 'utf8'));
  const commands = await commandsOf(product);
  return unique([
    ...commands,
    ...keysOf(schema, 'config '),
    ...(await routesOf(product)),
    ...(await viewsOf(product)),
    ...(await metricsOf(product)),
    ...fieldsOf(inbox.messages[0], 'webhook '),
    ...(await outputsOf(product, alert, commands)),
  ])
    .map((line) => line.trim())
    .sort();
}

/** What an earlier surface has that this one lacks. A field that is null here has shown no type. */
export function missingFrom(surface, earlier) {
  const lines = new Set(surface);
  return earlier.filter(
    (line) =>
      !lines.has(line) && !line.endsWith(': null') && !lines.has(line.replace(/: \w+$/, ': null')),
  );
}

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configSchema } from '@stallwatch/app';
import { alertSchema, eventSchema } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { parseConfig } from '@stallwatch/runtime';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { registry } from '../../packages/runtime/src/telemetry/metrics.ts';
import { createProgram } from '../../services/cli/src/program.ts';
import { openApiDocument } from '../../services/gateway/src/openapi.ts';
import { ROOT } from '../servers/process.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const MANUAL = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));
const program = createProgram();

const FENCE = /^(`{3,})(\w*)\n([^]*?)^\1$/gm;
const proseOf = (text) => text.replace(FENCE, '');
const blocksOf = (text, language) =>
  [...text.matchAll(FENCE)].filter((block) => block[2] === language).map((block) => block[3]);
const spansOf = (text) => [...proseOf(text).matchAll(/`([^`]+)`/g)].map(([, code]) => code);
const shellOf = (text) => [
  ...spansOf(text),
  ...blocksOf(text, 'sh').flatMap((block) => block.replaceAll('\\\n', ' ').split('\n')),
];
const linksOf = (text) =>
  [...proseOf(text).matchAll(/\]\(([^)]+)\)/g)]
    .map(([, target]) => target)
    .filter((target) => !/^\w+:/.test(target));

/** As GitHub makes them. */
const anchorsOf = (text) =>
  [...proseOf(text).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function resolves(page, link) {
  const [file, anchor] = link.split('#');
  const path = file ? join(dirname(page), file) : page;
  return existsSync(join(ROOT, path)) && (!anchor || anchorsOf(read(path)).includes(anchor));
}

/** The words after each `stallwatch` that stands where a shell expects a command. */
function invocationsIn(line) {
  const bare = line.replace(/"[^"]*"|'[^']*'/g, 'TEXT').replace(/(^|\s)#.*/, '');
  const start = /(?:^|[|;&])\s*(?:\w+=\S+ |npx |sudo -u \S+ )*stallwatch +([^|;&>]+)/g;
  return [...bare.matchAll(start)].map(([, rest]) => rest.trim().split(/\s+/));
}

const flagsOf = (command) =>
  command.options.flatMap(({ short, long }) => [short ?? [], long].flat());

function isReal(words) {
  const [first] = words;
  const command = /^(-|COMMAND$)/.test(first)
    ? program
    : program.commands.find((one) => one.name() === first);
  const known = command && ['--help', ...flagsOf(command)];
  return known && words.every((word) => !/^--?\w/.test(word) || known.includes(word.split('=')[0]));
}

/** Gives every variable a value of its own that suits its name. */
const ENV = new Proxy(
  {},
  {
    get: (_, name) =>
      name.endsWith('_URL')
        ? 'https://host.example/path'
        : name === 'MAAS_API_KEY'
          ? 'consumer:token:secret'
          : Buffer.from(name.padEnd(24)).toString('base64'),
  },
);

describe.each(['README.md', 'CONTRIBUTING.md', ...MANUAL])('%s', (page) => {
  const text = read(page);

  test('has only links that resolve', () => {
    expect(linksOf(text).filter((link) => !resolves(page, link))).toEqual([]);
  });

  test('names only commands and flags that exist', () => {
    const wrong = shellOf(text)
      .flatMap(invocationsIn)
      .filter((words) => !isReal(words));
    expect(wrong.map((words) => words.join(' '))).toEqual([]);
  });

  test('names only npm scripts and test files that exist', () => {
    const scripts = text.match(/(?<=npm run )[\w:-]+/g) ?? [];
    const files = text.match(/\btest\/[\w/.]+\.[jt]s\b/g) ?? [];
    expect(scripts.filter((name) => !(name in manifest.scripts))).toEqual([]);
    expect(files.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
  });

  test('has only configuration examples that are valid', () => {
    for (const example of blocksOf(text, 'yaml'))
      parseConfig(configSchema, { name: example, text: example, env: ENV });
  });
});

test('the README links to every page', () => {
  const links = linksOf(read('README.md'));
  expect(MANUAL.filter((page) => !links.includes(page))).toEqual([]);
});

test.each(program.commands.map((command) => [command.name(), command]))(
  'commands.md gives %s with exactly its flags',
  (name, command) => {
    const section = read('docs/commands.md')
      .split(/^#+ /m)
      .find((text) => text.startsWith(`\`${name}\`\n`));
    expect(section).toBeDefined();
    expect(new Set(section.match(/(?<=`)--[\w-]+/g))).toEqual(
      new Set(command.options.map(({ long }) => long)),
    );
  },
);

/** The name of every key in a JSON Schema, at any depth. */
const keysIn = (node) =>
  typeof node === 'object' && node !== null
    ? [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysIn)]
    : [];
const missingFrom = (page, names) => {
  const given = spansOf(read(page)).flatMap((span) => [span, span.split('.')[0]]);
  return names.filter((name) => !given.includes(name));
};

test('configuration.md has every top-level key', () => {
  expect(missingFrom('docs/configuration.md', Object.keys(configSchema.shape))).toEqual([]);
});

test('every other key is on some page', () => {
  const words = new Set(MANUAL.flatMap((page) => read(page).match(/[\w-]+/g)));
  const keys = keysIn(z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' }));
  expect([...new Set(keys)].filter((key) => !words.has(key))).toEqual([]);
});

test('api.md has exactly the routes that there are', () => {
  const routes = [
    ...Object.entries(openApiDocument().paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    ),
    ...Object.values(ROUTES).map(({ method, path }) => `${method} ${path.replace(':id', '{id}')}`),
  ];
  const given = spansOf(read('docs/api.md')).filter((span) => /^[A-Z]+ \/v1\//.test(span));
  expect(new Set(given)).toEqual(new Set(routes));
});

test('monitoring.md has exactly the metrics that there are', () => {
  expect(new Set(read('docs/monitoring.md').match(/\bstallwatch_\w+/g))).toEqual(
    new Set(registry.getMetricsAsArray().map(({ name }) => name)),
  );
});

test('every type of event, and every field of an alert, is described', () => {
  const types = eventSchema.options.map(({ shape }) => shape.type.value);
  expect(missingFrom('docs/architecture.md', types)).toEqual([]);
  expect(missingFrom('docs/commands.md', Object.keys(alertSchema.shape))).toEqual([]);
});

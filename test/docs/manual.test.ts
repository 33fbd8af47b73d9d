import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configSchema } from '@stallwatch/app/config';
import { alertSchema, eventSchema } from '@stallwatch/core';
import { parseConfig } from '@stallwatch/runtime';
import { describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { createProgram } from '../../services/cli/src/program.ts';
import { ROOT } from '../servers/process.ts';
import { blocksOf, proseOf, read } from './pages.ts';

const filesIn = (folder, name) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((path) => name.test(path) && !/\b(node_modules|dist)\b/.test(path))
    .map((path) => join(folder, path));
const MANUAL = filesIn('docs', /\.md$/);
const program = createProgram();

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
      /_(URL|ADDR)$/.test(name)
        ? 'https://host.example/path'
        : name === 'MAAS_API_KEY'
          ? 'consumer:token:secret'
          : Buffer.from(name.padEnd(24)).toString('base64'),
  },
);

describe.each(['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...MANUAL])('%s', (page) => {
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

test('the code, the example and infra name only pages that exist', () => {
  const files = ['packages', 'services', 'bench', 'infra', 'scripts']
    .flatMap((folder) => filesIn(folder, /\.(tsx?|js|ya?ml|xml|service)$/))
    .concat('docker-compose.yml', 'stallwatch.example.yaml');
  const named = files.flatMap(
    (file) => read(file).match(/(?<!\w\/)\bdocs\/[\w/-]+(\.md(#[\w-]+)?)?/g) ?? [],
  );
  expect(named).toContain('docs/runbook.md');
  expect(named.filter((link) => !resolves('README.md', link))).toEqual([]);
});

const missingFrom = (page, names) => {
  const given = spansOf(read(page)).flatMap((span) => [span, span.split('.')[0]]);
  return names.filter((name) => !given.includes(name));
};

test('every type of event, and every field of an alert, is described', () => {
  const types = eventSchema.options.map(({ shape }) => shape.type.value);
  expect(missingFrom('docs/internals/architecture.md', types)).toEqual([]);
  expect(missingFrom('docs/reference/formats.md', Object.keys(alertSchema.shape))).toEqual([]);
});

import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';
import { noVendorNames } from './scripts/noVendorNames.js';

const source = ['{packages,services}/*/src/**/*.{ts,tsx}'];
const tests = ['**/*.test.ts'];
const libraries = ['core', 'runtime', 'rules', 'sources', 'log', 'store', 'notify'];
const services = ['collector', 'gateway', 'projector', 'alerter'];

/** Lets the source under `folder` import only the named workspaces, and nothing in `banned`. */
function boundary(folder, allowed, banned = []) {
  const patterns = [
    {
      group: ['@stallwatch/*', ...allowed.map((name) => `!@stallwatch/${name}`)],
      message: 'Imports point one way: see the layout in CONTRIBUTING.md.',
    },
    { regex: '^(\\.\\./)+.*\\bsrc/', message: 'Import another workspace by its name.' },
    ...banned,
  ];
  return {
    files: [`${folder}/src/**/*.{ts,tsx}`],
    ignores: tests,
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  };
}

const kafka = { group: ['kafkajs'], message: 'Only packages/log speaks to Kafka.' };
const io = {
  regex: '^(?!\\.|@stallwatch/|zod$|croner$|tinyqueue$|node:crypto$)',
  message: 'The core and the rules do no I/O.',
};
const browser = [
  {
    regex: '^(?!\\.|@stallwatch/core$|@preact/signals$|preact(/hooks)?$)',
    allowTypeImports: true,
    message: 'The page runs in a browser: take only types from there.',
  },
];

export default defineConfig(
  { ignores: ['**/dist', 'coverage'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: { process: 'readonly', console: 'readonly' } } },
  {
    files: source,
    ignores: tests,
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['packages/{core,rules}/src/**/*.ts'],
    ignores: tests,
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "MemberExpression[object.name='Date'][property.name='now'], NewExpression[callee.name='Date'][arguments.length=0]",
          message: 'Time comes from the log: take it as an argument.',
        },
      ],
    },
  },
  {
    files: ['packages/rules/src/{rules,causes}/*.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        {
          object: 'site',
          property: 'now',
          message: 'Ask `site.isPast(time)`, so that the rule is evaluated again then.',
        },
      ],
    },
  },
  {
    files: ['packages/{core,rules,store}/src/**/*.ts'],
    ignores: tests,
    plugins: { stallwatch: { rules: { 'no-vendor-names': noVendorNames } } },
    rules: { 'stallwatch/no-vendor-names': 'error' },
  },
  boundary('services/*', [...libraries, 'review'], [kafka]),
  boundary('services/cli', ['*'], [kafka]),
  boundary('services/web', ['core', 'gateway', 'review'], browser),
  boundary('packages/*', ['core', 'runtime'], [kafka]),
  boundary('services/app', [...libraries, ...services, 'review'], [kafka]),
  boundary('services/gateway', [...libraries, 'review', 'check'], [kafka]),
  boundary('packages/check', ['core', 'runtime', 'rules', 'sources', 'review'], [kafka]),
  boundary('packages/review', libraries, [kafka]),
  boundary('packages/log', ['core', 'runtime']),
  boundary('packages/runtime', ['core'], [kafka]),
  boundary('packages/rules', ['core'], [io]),
  boundary('packages/core', [], [io]),
);

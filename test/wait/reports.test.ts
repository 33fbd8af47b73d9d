import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SimulatedOpenStack } from '@stallwatch/simulator';
import { SaxesParser } from 'saxes';
import { expect, test } from 'vitest';
import { during, Product, quickly } from '../support/product.ts';

const FAULT = 'boom 100%\n::add-mask::x\r::error::fake ##[error]fake ]]> <b>&\u0001 | ```';
const NAME = '::warning::a,b ##[group]<i>';

/** One server is up, one has failed with awkward words, and one is still building. */
async function setUp() {
  const cloud = during(await new SimulatedOpenStack().listen());
  const ids = ['good', NAME, 'slow'].map((name) => cloud.create(name));
  cloud.set(ids[0], 'ACTIVE').set(ids[1], 'ERROR', { fault: FAULT });
  const product = await during(new Product()).configure({ sources: [quickly(cloud)] });
  const read = (name) => readFileSync(join(product.path, name), 'utf8');
  // As `terraform output` prints a list.
  const matcher = `id=tolist([\n${ids.map((id) => `  "${id}",\n`).join('')}])`;
  return { product, read, matcher };
}

/** Each case's name, with the elements in it. It throws if the XML is not well formed. */
function casesIn(xml) {
  const [parser, cases] = [new SaxesParser(), {}];
  let inside = [];
  parser.on('opentag', ({ name, attributes }) => {
    if (name === 'testcase') inside = cases[attributes.name] = [];
    else inside.push(name);
  });
  parser.write(xml).close();
  return cases;
}

test('JUnit has a case for each thing', async () => {
  const { product, read, matcher } = await setUp();
  const { code } = await product.command(['wait', matcher, '--junit', 'reports/wait.xml']);
  expect([code, casesIn(read('reports/wait.xml'))]).toEqual([
    1,
    {
      'machine good': [],
      [`machine ${NAME}`]: ['failure'],
      'machine slow': ['skipped'],
    },
  ]);
});

test('a wait that cannot be made replaces an earlier report, and a bad path is refused at once', async () => {
  const { product, read } = await setUp();
  product.write('wait.xml', '<testsuites failures="0"/>');
  expect((await product.command(['wait', 'name=nope', '--junit', 'wait.xml'])).code).toBe(2);
  expect(casesIn(read('wait.xml'))).toEqual({ 'wait name=nope': ['failure'] });
  expect(await product.command(['wait', 'name=slow', '--junit', 'wait.xml/x'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--junit'),
  });
});

test.each([[[]], [['--json']]])(
  'under GitHub Actions, with %j, the only command is ours',
  async (flags) => {
    const { product, read, matcher } = await setUp();
    const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'summary.md' };
    const { stdout, stderr } = await product.command(['wait', matcher, ...flags], { env });
    const commands = `${stdout}\n${stderr}`
      .split(/[\r\n]/)
      .filter((line) => /^\s*::|##\[/.test(line));
    expect(commands).toEqual([
      expect.stringMatching(/^::error title=machine [^:,]+::.*boom 100%25/),
    ]);
    const [rows] = read('summary.md')
      .split('\n\n')
      .filter((block) => block.startsWith('|'));
    expect(rows.split('\n').map((row) => row.split(/(?<!\\)\|/).length)).toEqual([5, 5, 5, 5, 5]);
    expect(rows).not.toMatch(/(?<!\\)</);
    if (flags.length > 0) expect(JSON.parse(stdout).alerts[0].subject.name).toBe(NAME);
  },
);

test('elsewhere there is neither an annotation nor a summary', async () => {
  const { product, matcher } = await setUp();
  const { stderr } = await product.command(['wait', matcher], {
    env: { GITHUB_STEP_SUMMARY: 'summary.md' },
  });
  expect([stderr.includes('::error title'), existsSync(join(product.path, 'summary.md'))]).toEqual([
    false,
    false,
  ]);
});

test.each([
  [['name=good', '--until', 'ready'], '--until'],
  [['name=good', '--until', 'done'], 'never be done'],
  [['name=good', '--count', '0'], '--count'],
  [['name=good', '--count', '2', '--until', 'gone'], '--count'],
  [['id=[]'], 'lacks an id'],
])('refuses %j', async (args, advice) => {
  expect(await (await setUp()).product.command(['wait', ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(advice),
  });
});

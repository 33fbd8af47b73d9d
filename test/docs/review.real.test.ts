import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { PHASES } from '@stallwatch/core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { during, Product, ROOT } from '../support/product.ts';
import { blocksOf, read } from './pages.ts';

const pathOf = (page) => join(ROOT, 'docs', page);

/** A block of commands, SQL or YAML, and the block after it if that shows the output. */
const EXAMPLE = /^```(sh|sql|yaml)\n([^]*?)^```\n(?:\n(`{3,})text\n[^]*?^\3\n)?/gm;

/** The page with what its examples really print. A YAML block that names a file is written to it. */
async function withRealOutput(page, product) {
  symlinkSync(join(ROOT, 'docs'), join(product.path, 'docs'));
  const run = (script) =>
    execFileSync('sh', ['-ec', `stallwatch() { "$NODE" "$BIN" "$@" 2>&1; }\n${script}`], {
      cwd: product.path,
      env: { ...product.env, NODE: process.execPath, BIN: join(ROOT, 'bin/stallwatch.js') },
      encoding: 'utf8',
    });
  async function query(input) {
    const args = ['sql', '-', '--data-dir', 'incident'];
    const { code, stdout, stderr } = await product.command(args, { input });
    expect(code, stderr).toBe(0);
    return stdout + stderr;
  }
  const outputs = [];
  for (const [, language, code] of page.matchAll(EXAMPLE)) {
    const [, name] = /^# (\S+\.yaml)\n/.exec(code) ?? [];
    if (language === 'yaml' && name) product.write(name, code);
    if (language !== 'yaml') outputs.push(language === 'sql' ? await query(code) : run(code));
  }
  expect(outputs.join()).not.toContain('No rows.');
  return page.replace(EXAMPLE, (whole, language, code, fence) => {
    if (language === 'yaml') return whole;
    const output = outputs.shift();
    return fence ? `\`\`\`${language}\n${code}\`\`\`\n\n${fence}text\n${output}${fence}\n` : whole;
  });
}

// The earlier steps of operating.md need a running stallwatch, and are in setUp.real.test.ts.
test.each([
  ['operating.md', '## Tune'],
  ['sql.md', '# SQL'],
])('%s shows what its examples print (`--update` rewrites it)', async (name, heading) => {
  const page = readFileSync(pathOf(name), 'utf8');
  const start = page.indexOf(heading);
  const runnable = page.slice(start);
  expect(runnable.match(EXAMPLE).length).toBeGreaterThan(6);
  const real = page.slice(0, start) + (await withRealOutput(runnable, during(new Product())));
  await expect(real).toMatchFileSnapshot(pathOf(name));
});

describe('on the cedar incident', () => {
  const product = new Product();
  const command = (...args) => product.command([...args, '--data-dir', 'incident']);
  const json = (...args) => product.json(...args, '--data-dir', 'incident');
  let replayed;
  beforeAll(async () => {
    replayed = await command('replay', pathOf('examples/cedar.ndjson'));
  });
  afterAll(() => product.close());

  test("the README's alert has only lines that the replay prints", () => {
    const [alert] = blocksOf(read('README.md'), 'text');
    expect(alert).toContain('provider-failed');
    expect(alert.split('\n').filter((line) => !replayed.stdout.includes(line))).toEqual([]);
  });

  test('sql.md lists exactly the views, with their columns and types, and every phase', async () => {
    const page = readFileSync(pathOf('sql.md'), 'utf8');
    const documented = Object.fromEntries(
      [...page.matchAll(/^### `(\w+)`\n([^]*?)(?=^#)/gm)].map(([, view, text]) => {
        const [, columns = ''] =
          /^Columns: (?:those of `status` up to `at`)?([^.]+)/m.exec(text) ?? [];
        return [
          view,
          [...columns.matchAll(/`(\w+)`\s*(\w+(?:\(.*?\))?)?/g)].map(
            ([, name, type]) => `${name} ${type || 'String'}`,
          ),
        ];
      }),
    );
    documented.status_at = documented.status;
    documented.status_history.unshift(
      ...documented.status.slice(0, documented.status.indexOf('at Time') + 1),
    );

    const columns = await json(
      'sql',
      `SELECT table, name, type FROM system.columns WHERE database = currentDatabase() AND table IN
        (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'View')
      ORDER BY table, position`,
    );
    // A view with a parameter has no columns until it is called.
    const called = await json('sql', "DESCRIBE (SELECT * FROM status_at(time = '2026-12-01'))");
    const actual = {};
    for (const { table = 'status_at', name, type } of [...columns, ...called])
      (actual[table] ??= []).push(
        `${name} ${type.replace("DateTime64(3, 'UTC')", 'Time').replace(/^LowCardinality\((.*)\)$/, '$1')}`,
      );
    expect(documented).toEqual(actual);

    const phases = /^\| Phase .*\n.*\n((?:\|.*\n)+)/m.exec(page)[1].match(/(?<=^\| )[a-z, ]+/gm);
    expect(phases.join(',').split(/[, ]+/).filter(Boolean).sort()).toEqual(PHASES.toSorted());
  });

  test('a report has the cause, the witnesses, the commands and the timeline', async () => {
    expect((await command('report', '7a6b6bc3')).stdout).toMatchInlineSnapshot(`
      "# Incident: provider-failed on prod/3

      1 alert, none still open at 2026-12-01 09:40:06 UTC.

      | Alert | Rule | Subject | Trouble began | Time to detect | Time to recover |
      | --- | --- | --- | --- | --- | --- |
      | 7a6b6bc3 | provider-failed | prod/3 | 2026-12-01 09:00:00 UTC | 13m 6s | retired after 30m 6s |

      Both times count from when the trouble began, which is before its alert opened.

      ## What was affected

      Nothing beyond the subjects above.

      ## provider-failed on prod/3

      prod/3 (cedar) has failed: MAAS says Failed deployment, while Juju says pending.

      - **Severity:** critical
      - **Cause:** MAAS: Marking node failed - Installation failed (refer to the installation log for more information). Juju has not noticed, and will go on waiting.
      - **Witnesses disagreed:** for 17m 54s

      | Witness | Record | Said when it opened | Since |
      | --- | --- | --- | --- |
      | juju | prod/3 | pending: Deploying: Performing PXE boot | 2026-12-01 09:00:00 UTC |
      | maas | cedar | Failed deployment: Marking node failed - Installation failed (refer to the installation log for more information). | 2026-12-01 09:12:06 UTC |

      \`\`\`sh
      maas $PROFILE events query id=nz9ngr limit=20
      maas $PROFILE node-script-result download nz9ngr current-installation
      # To give it up, once you know why: maas $PROFILE machine release nz9ngr
      # And to drop the machine that waits for it: juju remove-machine -m lab:admin/prod 3 --force --keep-instance
      # With quoteLogs: true on source maas, this alert would quote the installation log
      # This alert ends when the machine is released, or is marked broken or deleted
      \`\`\`

      ## Timeline

      | Time | Who | About | What |
      | --- | --- | --- | --- |
      | 2026-12-01 09:00:00 UTC | juju | prod/3 | pending: Deploying: Performing PXE boot |
      | 2026-12-01 09:00:06 UTC | maas | cedar | Deploying: Installing OS |
      | 2026-12-01 09:12:06 UTC | maas | cedar | Failed deployment: Marking node failed - Installation failed (refer to the installation log for more information). |
      | 2026-12-01 09:13:06 UTC | provider-failed | prod/3 | critical alert 7a6b6bc3 opened: prod/3 (cedar) has failed: MAAS says Failed deployment, while Juju says pending. |
      | 2026-12-01 09:30:00 UTC | juju | prod/3 | no longer listed |
      | 2026-12-01 09:30:06 UTC | maas | cedar | Ready |
      | 2026-12-01 09:32:06 UTC | provider-failed | prod/3 | alert 7a6b6bc3 retired after 19m |
      "
    `);
  });

  test('a backtest with no other settings reproduces the alerts', async () => {
    expect(await command('backtest')).toMatchObject({
      stdout: expect.stringContaining('2 alerts unchanged'),
      stderr: 'No alert would differ.\n',
    });
  });

  test('status says when the history had already ended', async () => {
    expect((await command('status', '--at', '2026-12-01 09:41')).stderr).toBe('');
    expect((await command('status', '--at', '2026-12-02')).stderr).toContain(
      'The history ends at 2026-12-01 09:40:06 UTC.',
    );
  });

  test('status says when a source that it shows could not be read', async () => {
    const recording = readFileSync(pathOf('examples/cedar.ndjson'), 'utf8');
    const failure = { at: '2026-12-01T09:41:06Z', source: 'maas', type: 'maas', error: 'refused' };
    const file = product.write('outage.ndjson', recording + JSON.stringify(failure));
    await product.command(['replay', file, '--data-dir', 'outage']);
    const notes = async (...args) =>
      (await product.command(['status', '--at', failure.at, '--data-dir', 'outage', ...args]))
        .stderr;
    expect(await notes('--search', 'alder')).toContain(
      'maas: unreachable since 2026-12-01 09:41:06 UTC',
    );
    expect(await notes('--source', 'juju')).toBe('');
  });

  test("timeline takes an alert's id, and shows what held when a quiet period began", async () => {
    const { stdout } = await command(
      'timeline',
      '7a6b6bc3',
      '--from',
      '2026-12-01 09:15',
      '--to',
      '2026-12-01 09:20',
    );
    expect(stdout).toMatch(/prod\/3 +pending.*\n.*cedar +Failed deployment.*\n.*7a6b6bc3 opened/);
    expect(stdout).not.toMatch(/Installing OS|Ready/);
    expect(await command('timeline', 'abcdef12')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Nothing in the history is called "abcdef12"'),
    });
  });

  test('a mistyped rule is not taken for a rule with no alerts', async () => {
    expect(await command('alerts', '--rule', 'provider-faild')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean provider-failed?'),
    });
    expect(await command('alerts', '--rule', 'agent-lost')).toMatchObject({
      code: 0,
      stderr: 'No alert matches.\n',
    });
  });

  test('durations in CSV name their unit', async () => {
    expect((await command('durations', '--csv')).stdout).toBe(
      'source,stage,samples,p50_seconds,p95_seconds\n',
    );
  });
});

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { freePort, launch } from '../servers/process.ts';
import { alertingOn } from '../support/alerting.ts';
import { quickly, ROOT } from '../support/product.ts';

const shipped = (name) => readFileSync(join(ROOT, 'infra/prometheus', name), 'utf8');
const tokens = { read: 'read-0123456789abcdef', admin: 'admin-0123456789abcdef' };
const admin = { authorization: `Bearer ${tokens.admin}` };

describe('with a real Prometheus', () => {
  test('promtool passes the rules, and each fires when it should', () => {
    const tests = join(ROOT, 'test/e2e/prometheusRules.yml');
    expect(execFileSync('promtool', ['test', 'rules', tests], { encoding: 'utf8' })).toContain(
      'SUCCESS',
    );
    const tested = parse(readFileSync(tests, 'utf8'))
      .tests.flatMap((one) => one.promql_expr_test)
      .flatMap(({ exp_samples: samples = [] }) => samples);
    for (const { alert } of parse(shipped('rules.yml')).groups.flatMap(({ rules }) => rules))
      expect(tested.map(({ labels }) => labels).join()).toContain(alert);
  });

  test('the example scrapes with the token, and each panel of the dashboard gets its figures', async () => {
    const { fleet, maas, product } = await alertingOn([]);
    const fail = (name, host) =>
      fleet.deploying(name, host).maas.set(host, 'Failed deployment', `the ${host} fault`);
    fail('old/0', 'oak');
    await product.configure({
      sources: [quickly(maas), quickly(fleet.juju)],
      rules: { 'provider-failed': { after: '0s' } },
      tokens,
    });
    const run = await product.start();
    const open = async () => (await product.get('/v1/alerts?state=open', admin)).items;
    await run.until(async () => (await open()).length === 1);
    fleet.juju.model('prod');
    for (const [n, host] of ['ash', 'elm', 'fir'].entries()) fleet.deploying(`prod/${n}`, host);
    await run.until(
      async () =>
        (await product.get('/v1/status?scope=prod&kind=machine', admin)).items.length === 3,
    );
    maas
      .set('ash', 'Failed deployment', 'no disk')
      .set('elm', 'Failed deployment', 'bad memory')
      .set('fir', 'Failed deployment', 'kernel panic');
    for (let n = 0; n < 60; n++) fleet.deploying(`ci-${n}/0`, `runner-${n}`);
    await run.until(async () => (await open()).length === 4);
    const { id } = (await open()).find(({ hosts }) => hosts.includes('ash'));
    await product.post(`/v1/alerts/${id}/ack`, { author: 'kim' }, admin);
    await product.post(
      '/v1/silences',
      { match: { name: 'elm' }, duration: '1h', author: 'kim' },
      admin,
    );

    product.write('rules.yml', shipped('rules.yml'));
    const config = shipped('prometheus.yml')
      .replace('127.0.0.1:9470', product.listen)
      .replace('/etc/prometheus/stallwatch.token', product.write('token', `${tokens.read}\n`));
    const file = join(
      product.path,
      product.write('prometheus.yml', `global: { scrape_interval: 1s }\n${config}`),
    );
    execFileSync('promtool', ['check', 'config', file]);
    const address = `127.0.0.1:${await freePort()}`;
    const prometheus = launch('prometheus', [
      `--config.file=${file}`,
      `--storage.tsdb.path=${product.path}/tsdb`,
      `--web.listen-address=${address}`,
    ]);
    onTestFinished(() => prometheus.stop('SIGKILL'));
    async function series(expr, site = '.*') {
      const reply = await fetch(
        `http://${address}/api/v1/query?${new URLSearchParams({ query: expr.replaceAll('$site', site) })}`,
      );
      return (await reply.json()).data.result;
    }
    const query = async (expr, site) =>
      (await series(expr, site)).map(({ value }) => Number(value[1]));
    const { panels } = JSON.parse(shipped('dashboard.json'));
    const stats = (site) =>
      Promise.all(
        panels
          .filter(({ type }) => type === 'stat')
          .map(({ targets }) => query(targets[0].expr, site)),
      );

    await expect.poll(stats).toEqual([[1], [0], [1], [1], [1], [0]]);
    expect((await stats('elsewhere')).flat()).toEqual([]);
    await expect.poll(() => query('stallwatch_incident_age_seconds')).toHaveLength(4);
    const stuck = panels.find(({ type }) => type === 'table');
    const [{ options }] = stuck.transformations;
    const rows = (await series(stuck.targets[0].expr)).map(({ metric }) => metric);
    expect(rows.find(({ incident }) => incident === id)).toMatchObject({
      ...{ title: expect.stringContaining('no disk'), subject: 'prod/0', scope: 'prod' },
      ...{ severity: 'critical', state: 'acknowledged' },
    });
    expect([...Object.keys(rows[0]), 'Value'].sort()).toEqual(
      Object.keys(options.renameByName).sort(),
    );
    // It comes up once Prometheus has the counters, which then show an increase.
    fleet.deployed('ci-0/0', 'runner-0');
    for (const { title, targets } of panels)
      await expect.poll(() => query(targets[0].expr), { message: title }).not.toEqual([]);
    const attempts = (outcome) =>
      query(`sum(stallwatch_provisioning_attempts_total{outcome="${outcome}"})`);
    // oak had failed before we watched, and counts only if Juju was polled first.
    expect([[3], [4]]).toContainEqual(await attempts('failed'));
    expect(await attempts('succeeded')).toEqual([1]);
    expect(
      await query(panels.find(({ title }) => title.includes('slower')).targets[0].expr),
    ).toEqual([expect.closeTo(1)]);
    expect(await query('sum(stallwatch_scope_alerts{scope="prod"})')).toEqual([3]);
    expect(
      await query('stallwatch_open_alerts{rule="provider-failed",severity="critical",state=""}'),
    ).toEqual([4]);
    await expect.poll(() => query('sum(stallwatch_scope_resources)')).toEqual([64]);
    expect(await query('count(count by (scope) (stallwatch_scope_resources))')).toEqual([51]);
    const { data } = await (await fetch(`http://${address}/api/v1/rules`)).json();
    expect(data.groups).toHaveLength(2);
  });
});

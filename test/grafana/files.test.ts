import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { FILES, METRICS_DASHBOARD } from '../../infra/grafana/src/index.ts';
import { ROOT } from '../support/product.ts';

const GRAFANA = join(ROOT, 'infra/grafana');

test.each(Object.keys(FILES))(
  '%s is current (`npx vitest run test/grafana/files -u` writes it)',
  (name) => expect(FILES[name]).toMatchFileSnapshot(join(GRAFANA, 'dashboards', name)),
);

test('so is the dashboard on metrics', () =>
  expect(METRICS_DASHBOARD).toMatchFileSnapshot(join(ROOT, 'infra/prometheus/dashboard.json')));

test('no dashboard is left over', () => {
  expect(Object.keys(FILES)).toEqual(
    expect.arrayContaining(readdirSync(join(GRAFANA, 'dashboards'))),
  );
});

test('the dashboards use the provisioned data source, and link only to each other', () => {
  const provisioned = readFileSync(
    join(GRAFANA, 'provisioning/datasources/stallwatch.yaml'),
    'utf8',
  );
  const [{ type, uid }] = parse(provisioned).datasources;
  const used = new Set();
  const uids = Object.values(FILES).map(
    (text) =>
      JSON.parse(text, (key, value) => {
        if (key === 'datasource') used.add(`${value.type} ${value.uid}`);
        return value;
      }).uid,
  );
  expect([...used]).toEqual([`${type} ${uid}`]);
  const linked = Object.values(FILES)
    .join()
    .match(/(?<="\/d\/)[\w-]+/g);
  expect(uids).toEqual(expect.arrayContaining(linked));
});

const DASHBOARDS = Object.entries({ ...FILES, 'dashboard.json': METRICS_DASHBOARD }).map(
  ([name, text]) => [name, JSON.parse(text)],
);

test.each(DASHBOARDS)('%s hides no link or annotation in a menu', (_, { links, annotations }) => {
  const all = [...(links ?? []), ...(annotations?.list ?? [])];
  expect(all.filter((one) => 'placement' in one)).toEqual([]);
});

test.each(DASHBOARDS)(
  '%s keeps the words for an empty table out of empty cells',
  (_, { panels }) => {
    for (const { fieldConfig } of panels.filter(({ type }) => type === 'table')) {
      expect(fieldConfig.overrides).toContainEqual({
        matcher: { id: 'byRegexp', options: '/.*/' },
        properties: [{ id: 'noValue', value: '-' }],
      });
    }
  },
);

test('Compose installs the plugin that the queries are for, and Grafana starts without it', () => {
  const compose = parse(readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8'));
  const { environment } = compose.services.grafana;
  const [{ datasource, pluginVersion }] = JSON.parse(FILES['fleet.json']).panels[0].targets;
  expect(environment.GF_PLUGINS_PREINSTALL).toBe(`${datasource.type}@${pluginVersion}`);
  expect(environment).not.toHaveProperty('GF_PLUGINS_PREINSTALL_SYNC');
});

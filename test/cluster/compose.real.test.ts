import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { composeCommand } from '../servers/compose.ts';
import { startFromJars } from '../servers/kafka.ts';
import { freePort, launch } from '../servers/process.ts';
import { during, Product, ROOT } from '../support/product.ts';

const [command, ...args] = composeCommand();

describe('docker-compose.yml', () => {
  const read = (env = {}) => {
    const flags = ['--env-file', '/dev/null', '--profile', 'demo', 'config', '--format', 'json'];
    const { stdout, stderr } = spawnSync(command, [...args, ...flags], {
      cwd: ROOT,
      encoding: 'utf8',
      env: { PATH: process.env.PATH, HOME: process.env.HOME, ...env },
    });
    expect(stderr).toBe('');
    return JSON.parse(stdout).services;
  };

  test('is valid, checks the health of every service, publishes on loopback only, and runs as no root', () => {
    const services = Object.values(read());
    expect(services.filter(({ healthcheck }) => !healthcheck?.test)).toEqual([]);
    expect(
      services.flatMap(({ ports = [] }) => ports.map(({ host_ip: address }) => address)),
    ).toEqual(['127.0.0.1', '127.0.0.1']);
    expect(readFileSync(join(ROOT, 'infra/Dockerfile'), 'utf8')).toMatch(/^USER node$/m);
  });

  test('pins ClickHouse to the release that chDB embeds', async () => {
    const { query } = await import('chdb');
    expect(read().clickhouse.image).toBe(
      `clickhouse/clickhouse-server:${/\d+\.\d+/.exec(query('SELECT version()'))[0]}`,
    );
  });

  test('has ClickHouse drop or expire the logs that grow without end', () => {
    const { source } = read().clickhouse.volumes.find(({ target }) =>
      target.startsWith('/etc/clickhouse-server/config.d/'),
    );
    const config = readFileSync(source, 'utf8');
    for (const log of ['trace', 'text', 'query', 'metric', 'asynchronous_metric', 'part'])
      expect(config).toMatch(new RegExp(`<${log}_log( remove="1"/>|>\\s*<ttl>)`));
  });

  test('its commands, environment and configuration make a cluster that alerts on the demo', async () => {
    const [kafka, clickhouse] = await Promise.all([startFromJars(), startFront()]);
    onTestFinished(() => Promise.all([kafka.stop(), clickhouse.stop()]));
    const services = read({ CLICKHOUSE_PASSWORD: clickhouse.config.password });
    const ours = Object.keys(services).filter((name) => services[name].build);
    const addresses = {};
    for (const name of ours) addresses[name] = `127.0.0.1:${await freePort()}`;

    /** Only what Docker itself would supply is replaced: the network's addresses, and the mounts. */
    const outside = (name) => (text) =>
      text
        .replace('kafka:9092', kafka.brokers[0])
        .replace('http://clickhouse:8123', clickhouse.config.url)
        .replace(/(0\.0\.0\.0|127\.0\.0\.1):9470/, addresses[name])
        .replace('gateway:9470', addresses.gateway)
        .replace('/var/lib/stallwatch', 'data')
        .replace(services[name].volumes[0].target, services[name].volumes[0].source);
    const product = during(new Product());
    async function up(name) {
      const { command, environment, healthcheck } = services[name];
      const env = Object.fromEntries(
        Object.entries(environment).map(([key, value]) => [key, outside(name)(value)]),
      );
      const handle = product.spawn(command.map(outside(name)), env);
      const [, program, ...check] = healthcheck.test.map(outside(name));
      await handle.until(async () => (await launch(program, check).exited) === 0);
      return handle;
    }
    const handles = await Promise.all(ours.filter((name) => name !== 'demo').map(up));
    handles.push(await up('demo'));

    product.url = `http://${addresses.gateway}`;
    const reader = {
      authorization: `Bearer ${services.gateway.environment.STALLWATCH_READ_TOKEN}`,
    };
    const items = async (path) => (await product.get(path, reader)).items;
    await expect
      .poll(() => items('/v1/alerts?rule=provider-failed'))
      .toContainEqual(
        expect.objectContaining({
          site: 'demo',
          subject: expect.objectContaining({ name: 'prod/3' }),
        }),
      );
    await expect.poll(() => items('/v1/status?source=heartbeats&kind=machine')).toHaveLength(3);
    expect(await Promise.all(handles.map((handle) => handle.stop('SIGTERM')))).toEqual([
      0, 0, 0, 0, 0,
    ]);
  }, 240_000);
});

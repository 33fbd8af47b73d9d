import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAlertmanager } from '../test/servers/alertmanager.ts';
import { freePort, launch, scratchDirectory } from '../test/servers/process.ts';
import type { Size } from './size.ts';
import { defined, withResources, type Keep } from './support.ts';
import { watch, Webhook, type Pace } from './watch.ts';
import { startWorker } from './worker.ts';

const maas = (status: number) => `maas_machine_status == ${status}`;
const [PENDING, STARTED] = ['juju_machine_started == 0', 'juju_machine_started == 1'];

/** Each joins two witnesses, and has our deadline. That of the first is zero on both sides. */
const RULES = [
  ['provider_failed', '0s', maas(11), PENDING],
  ['instance_missing', '5m', maas(4), STARTED],
  ['allocated_not_deployed', '10m', maas(10), PENDING],
  ['agent_never_started', '15m', PENDING, maas(6)],
  ['provisioning_stalled', '30m', maas(9), PENDING],
  ['agent_lost', '5m', 'time() - heartbeat_time_seconds > 120', maas(6)],
].map(([alert, after, left, right]) => ({
  alert,
  for: after,
  expr: `(${left}) and on (id) (${right})`,
}));

interface Vector {
  result: { value: [time: number, value: string] }[];
}

interface Notification {
  alerts: { labels: { alertname: string; host: string } }[];
}

const hostsIn = ({ alerts }: Notification) =>
  alerts.map(({ labels }) =>
    labels.alertname === RULES[0]?.alert ? labels.host : labels.alertname,
  );

/** Says what to scrape, given the exporter of the orchestrator's and provider's facts. */
type Jobs = (exporter: { target: string; regions: number[] }, keep: Keep) => Promise<object[]>;

export const exporterJob = (target: string, region: number, facts: string[]) => ({
  job_name: `${facts.join('-')}-${region}`,
  params: { region: [String(region)], facts },
  static_configs: [{ targets: [target] }],
});

const allFromExporter: Jobs = async ({ target, regions }) =>
  regions.map((region) => exporterJob(target, region, ['juju', 'maas', 'heartbeats']));

/** Prometheus, with Alertmanager, on the same workload. It scrapes and evaluates once in each `pace.interval`. */
export const measurePrometheus = (options: Size, pace: Pace = options, jobs = allFromExporter) =>
  withResources(async (keep) => {
    const { path } = keep(scratchDirectory());
    const webhook = keep(await new Webhook(hostsIn).listen());
    const generator = keep(startWorker('generator'));
    await generator.call('prepare', options);
    const { port, regions } = await generator.call('serveExporter');
    const alertmanager = keep(
      await startAlertmanager({
        route: { receiver: 'hook', group_by: ['...'], group_wait: '0s' },
        receivers: [{ name: 'hook', webhook_configs: [{ url: webhook.origin }] }],
      }),
    );

    const write = (name: string, content: object) =>
      writeFileSync(join(path, name), JSON.stringify(content));
    const every = `${pace.interval}ms`;
    write('rules.yml', { groups: [{ name: 'provisioning', rules: RULES }] });
    write('prometheus.yml', {
      global: { scrape_interval: every, scrape_timeout: every, evaluation_interval: every },
      rule_files: ['rules.yml'],
      alerting: {
        alertmanagers: [{ static_configs: [{ targets: [new URL(alertmanager.url).host] }] }],
      },
      scrape_configs: await jobs({ target: `127.0.0.1:${port}`, regions }, keep),
    });
    const address = `127.0.0.1:${await freePort()}`;
    const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data'];
    const server = keep(
      launch('prometheus', [...flags, `--web.listen-address=${address}`], { cwd: path }),
    );

    async function api<Data>(route: string): Promise<Data> {
      const reply = await fetch(`http://${address}/api/v1/${route}`);
      return ((await reply.json()) as { data: Data }).data;
    }
    const countOf = async (status: number) =>
      Number((await api<Vector>(`query?query=count(${maas(status)})`)).result[0]?.value[1] ?? 0);
    const { version } = await server.until(() => api<{ version: string }>('status/buildinfo'));
    const census = () => Promise.all([6, 9, 11].map(countOf));
    const { processes, latency } = await watch(
      { generator, webhook, census, pids: [defined(server.child.pid)] },
      pace,
    );
    const { result } = await api<Vector>('query?query=count(heartbeat_time_seconds)');
    assert.equal(Number(result[0]?.value[1]), options.machines);
    return { ...defined(processes[0]), latency, version };
  });

import assert from 'node:assert/strict';
import type { Alert } from '@stallwatch/core';
import { socketPath } from '@stallwatch/gateway';
import { Http } from '@stallwatch/runtime';
import { scratchDirectory } from '../test/servers/process.ts';
import type { Size } from './size.ts';
import { defined, eventually, percentile, timed, withResources } from './support.ts';
import { watch, Webhook } from './watch.ts';
import { cpuOf, peakOf, startWorker } from './worker.ts';

const SECONDS_TO_LOAD = 600;

const CENSUS = `SELECT countIf(phase = 'running'), countIf(phase = 'provisioning'), countIf(phase = 'failed')
  FROM status WHERE kind = 'machine' AND system = 'maas'`;
const ADDED = "SELECT count() FROM stored_history WHERE change = 'added' AND kind = 'machine'";
const LAG = "SELECT dateDiff('second', max(at), now()) FROM stored_events";
const LINKED = `SELECT count() FROM (SELECT uniqExact(witness) AS witnesses FROM status WHERE kind = 'machine' GROUP BY subject) WHERE witnesses = 3`;

/** An alert of another rule is a false alarm, and fails the check by its name. */
const hostsIn = ({ data }: { data: { alerts: Alert[] } }) =>
  data.alerts.map(({ rule, evidence }) =>
    rule === 'provider-failed'
      ? defined(evidence.find(({ witness }) => witness === 'provider')).name
      : rule,
  );

type Options = Size & { pollers?: boolean; heapMb?: number };

/** stallwatch in embedded mode. With `pollers: false` the generator logs their events itself. */
export const measureOurs = ({ pollers = true, heapMb, ...options }: Options) =>
  withResources(async (keep) => {
    const dataDir = keep(scratchDirectory()).path;
    const webhook = keep(await new Webhook(hostsIn).listen());
    const services = keep(startWorker('services', { heapMb }));
    const generator = keep(startWorker('generator'));
    await generator.call('prepare', options);
    const sources = await generator.call(pollers ? 'serveVendors' : 'nameVendors');
    const { url, logUrl } = await services.call('start', {
      dataDir,
      sources,
      listen: '127.0.0.1:0',
      rules: { 'provider-failed': { after: '0s' } },
      receivers: [{ name: 'hook', type: 'webhook', url: webhook.origin, digestWait: '0s' }],
    });
    const collector = pollers ? keep(startWorker('pollers')) : undefined;
    await (collector
      ? collector.call('start', sources, logUrl)
      : generator.call('logPolls', logUrl));
    if (options.machines > 0) await generator.call('beat', `${url}/v1/heartbeats`);

    const http = keep(new Http({ timeout: 300_000, socketPath: socketPath(dataDir) }));
    async function row(query: string): Promise<number[]> {
      const headers = { 'content-type': 'application/json' };
      const request = { method: 'POST', headers, body: JSON.stringify({ query }) } as const;
      const { text } = await http.send('http://localhost/v1/sql', request);
      return defined((JSON.parse(text) as { rows: number[][] }).rows[0]);
    }
    const hasLoaded = async () => assert.ok(defined((await row(ADDED))[0]) >= 3 * options.machines);
    const loaded = await timed(() =>
      eventually(SECONDS_TO_LOAD, hasLoaded, options.interval / 5).then(
        () => true,
        () => false,
      ),
    );
    if (!loaded.result) {
      assert.ok(!pollers, 'The fleet was not taken in. Only the tenfold one may fail to be.');
      const [[records], [lagSeconds]] = [await row(ADDED), await row(LAG)];
      const cpuPerMinute = (cpuOf(services.pid) * 60) / loaded.seconds;
      return {
        keptUp: false as const,
        records,
        lagSeconds,
        cpuPerMinute,
        peakMb: peakOf(services.pid),
      };
    }

    const pids = collector ? [services.pid, collector.pid] : [services.pid];
    const { processes, window, latency, acknowledgements } = await watch(
      { generator, webhook, pids, census: () => row(CENSUS) },
      options,
    );
    assert.deepEqual(await row(LINKED), [options.machines]);
    const waits = acknowledgements.filter((ms): ms is number => Boolean(ms));
    const perDay = await services.call('bytesPerDay', window);
    return {
      keptUp: true as const,
      ...defined(processes[0]),
      loadSeconds: loaded.seconds,
      pollers: processes[1],
      latency,
      heartbeats: {
        refusedPosts: acknowledgements.filter((ms) => ms === null).length,
        p99: (percentile(waits, 0.99) ?? NaN) / 1000,
      },
      bytesPerMachineDay: perDay / options.machines,
    };
  });

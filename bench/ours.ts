import assert from 'node:assert/strict';
import { scratchDirectory } from '../test/servers/process.ts';
import type { Size } from './size.ts';
import { defined, eventually, percentile, timed, withResources } from './support.ts';
import { ADDED, CENSUS, LINKED, rowReader, startWebhook } from './product.ts';
import { watch } from './watch.ts';
import { cpuOf, peakOf, startWorker } from './worker.ts';

const SECONDS_TO_LOAD = 1200;

const LAG = "SELECT dateDiff('second', max(at), now()) FROM stored_events";

type Options = Size & { pollers?: boolean; heapMb?: number };

/** stallwatch in embedded mode. With `pollers: false` the generator logs their events itself. */
export const measureOurs = ({ pollers = true, heapMb, ...options }: Options) =>
  withResources(async (keep) => {
    const dataDir = keep(scratchDirectory()).path;
    const { webhook, settings } = await startWebhook(keep);
    const services = keep(startWorker('services', { heapMb }));
    const generator = keep(startWorker('generator'));
    await generator.call('prepare', options);
    const sources = await generator.call(pollers ? 'serveVendors' : 'nameVendors');
    const { url, logUrl } = await services.call('start', {
      dataDir,
      sources,
      listen: '127.0.0.1:0',
      ...settings,
    });
    const collector = pollers ? keep(startWorker('pollers')) : undefined;
    await (collector
      ? collector.call('start', sources, logUrl)
      : generator.call('logPolls', logUrl));
    if (options.machines > 0) await generator.call('beat', [url]);

    const row = rowReader(keep, dataDir);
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
      { generator, webhook, pids, census: () => row(CENSUS), mayBeLate: !pollers },
      options,
    );
    assert.equal(await services.call('numberOf', LINKED), options.machines);
    const waits = acknowledgements.filter((ms): ms is number => Boolean(ms));
    const perDay = await services.call('bytesPerDay', window);
    return {
      keptUp: true as const,
      ...defined(processes[0]),
      loadSeconds: loaded.seconds,
      pollers: processes[1],
      latency,
      heartbeats: {
        posts: acknowledgements.length,
        refusedPosts: acknowledgements.filter((ms) => ms === null).length,
        p99: (percentile(waits, 0.99) ?? NaN) / 1000,
      },
      bytesPerMachineDay: perDay / options.machines,
    };
  });

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import {
  configSchema,
  externalUrlOf,
  ingestTokenOf,
  loadConfig,
  runInstance,
  SERVICES,
  sitesOf,
  type Config,
  type Instance,
} from '@stallwatch/app';
import {
  endingOf,
  formatDuration,
  listOf,
  parseInput,
  plain,
  shell,
  UserError,
  type AlertChange,
} from '@stallwatch/core';
import { createLogger, runTasks, shutdownSignal } from '@stallwatch/runtime';
import { DEMO_SETTINGS, startDemoFleet, type DemoFleet, type Gateway } from '@stallwatch/simulator';
import { sourceType } from '@stallwatch/sources';
import { stringify } from 'yaml';
import { describeAlert } from '../alertText.ts';
import { paint, print } from '../terminal.ts';

const USUAL_PORT = 9470;
const JOINED_SITE = 'demo';

interface Flags {
  listen?: string;
  dataDir?: string;
  join?: string;
  url?: string;
}

export async function demo(flags: Flags): Promise<void> {
  const signal = shutdownSignal();
  const fleet = await startDemoFleet();
  const vendors = listOf(
    fleet.sources.map(({ type }) => sourceType(type).vendor.name),
    Infinity,
  );
  print(
    `${paint('bold', 'stallwatch demo')}: this fleet is simulated. Its ${vendors} are small servers\n` +
      'on this machine, and its deadlines are seconds instead of minutes. The rest is the real pipeline.\n',
  );
  await (flags.join ? joinCluster : standAlone)(fleet, flags, signal).finally(() => fleet.close());
  print('\nThe demo has stopped.');
}

async function standAlone(fleet: DemoFleet, flags: Flags, signal: AbortSignal): Promise<void> {
  const listen = flags.listen ?? `127.0.0.1:${(await isFree(USUAL_PORT)) ? USUAL_PORT : 0}`;
  const folder = mkdtempSync(join(tmpdir(), 'stallwatch-demo-'));
  // A real file, so that `wait` finds the simulators, and `reload` has something to read.
  const file = join(folder, 'stallwatch.yaml');
  const dataDir = resolve(flags.dataDir ?? join(folder, 'data'));
  const load = (): Promise<Config> => loadConfig({ config: file });
  const onReady = (url: string): Gateway => {
    const program = process.argv[1] ?? '';
    print(`Open ${paint('cyan', url)}, or in another terminal try:`);
    print(shell`  node ${program} timeline cedar --url ${url}`);
    print(shell`  node ${program} why prod --url ${url}`);
    print(shell`  node ${program} wait model=prod --config ${file}`);
    print('Things will start to go wrong in a few seconds. Ctrl-C stops it.\n');
    return { url };
  };
  try {
    writeFileSync(file, stringify({ ...DEMO_SETTINGS, listen, dataDir, sources: fleet.sources }));
    await runDemo(fleet, { config: await load(), load, services: SERVICES }, onReady, signal);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function joinCluster(fleet: DemoFleet, flags: Flags, signal: AbortSignal): Promise<void> {
  const cluster = await loadConfig({ config: flags.join, listen: flags.listen });
  if (!cluster.kafka || !sitesOf(cluster).includes(JOINED_SITE)) {
    throw new UserError(
      `To be joined, a configuration needs \`kafka\`, and ${JOINED_SITE} among its \`sites\`. Add them, or leave out --join.`,
    );
  }
  const { sources } = parseInput(configSchema, {
    sources: fleet.sources.map((source) => ({ ...source, site: JOINED_SITE })),
  });
  const gateway = {
    url: flags.url ?? externalUrlOf(cluster),
    site: JOINED_SITE,
    token: ingestTokenOf(cluster, JOINED_SITE),
  };
  await runDemo(
    fleet,
    { config: { ...cluster, sources }, services: ['collector'] },
    () => gateway,
    signal,
  );
}

/** Runs the services, and once they are ready, the fleet's incidents. */
function runDemo(
  fleet: DemoFleet,
  instance: Pick<Instance, 'config' | 'services' | 'load'>,
  gatewayAt: (url: string) => Gateway,
  signal: AbortSignal,
): Promise<void> {
  let gateway: Gateway | undefined;
  const onReady = (url: string): void => void (gateway = gatewayAt(url));
  const narrate = (text: string): void => print(paint('dim', `(simulator) ${text}\n`));
  return runTasks(
    [
      (stop) =>
        runInstance({ ...instance, logger: createLogger('error'), onReady, onAlert: show }, stop),
      (stop) => fleet.play({ gateway: () => gateway, narrate }, stop),
    ],
    signal,
  );
}

function show({ alert, revision }: AlertChange): void {
  const { rule, subject, resolvedAt, since, openedAt } = alert;
  const ending = endingOf(alert);
  if (revision === 1) print(`${describeAlert(alert)}\n`);
  if (!resolvedAt || !ending) return;
  const lasted = formatDuration(Date.parse(resolvedAt) - Date.parse(since ?? openedAt));
  print(
    `${paint(ending === 'recovered' ? 'green' : 'dim', ending.toUpperCase())} ${rule} ${plain(subject.name)}, after ${lasted}\n`,
  );
}

const isFree = (port: number): Promise<boolean> =>
  new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });

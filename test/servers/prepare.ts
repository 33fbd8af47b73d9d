// Runs before `npm run test:real`: checks what must be installed, and fetches the rest.
import { spawnSync } from 'node:child_process';
import { alertmanagerProgram } from './alertmanager.ts';
import { CLICKHOUSE_IMAGE, OLDEST_CLICKHOUSE } from './clickhouse.ts';
import { COMPOSE } from './compose.ts';
import { fetchMissing, requireInstalled } from './downloads.ts';
import { IRONIC } from './ironic.ts';
import { KAFKA, KAFKA_IMAGE } from './kafka.ts';
import { KUBERNETES } from './kubernetes.ts';
import { nginxProgram } from './nginx.ts';
import { NOMAD } from './nomad.ts';
import { hasDocker, onPath, succeeds } from './process.ts';

function javaVersion() {
  const { stderr } = spawnSync('java', ['-version'], { encoding: 'utf8' });
  return Number(/version "(\d+)/.exec(stderr ?? '')?.[1] ?? 0);
}

export function setup() {
  const downloads = [KAFKA, OLDEST_CLICKHOUSE, NOMAD, COMPOSE, IRONIC, KUBERNETES];
  requireInstalled([
    { found: javaVersion() >= 17, what: 'Java 17 or later: apt-get install default-jre-headless' },
    {
      found: onPath('chromium') ?? onPath('google-chrome'),
      what: 'Chromium: apt-get install chromium',
    },
    {
      found: onPath('prometheus') && onPath('promtool'),
      what: 'Prometheus and promtool: apt-get install prometheus',
    },
    { found: alertmanagerProgram(), what: 'Alertmanager: apt-get install prometheus-alertmanager' },
    { found: nginxProgram(), what: 'nginx: apt-get install nginx' },
    { found: onPath('curl'), what: 'curl: apt-get install curl' },
    {
      found: succeeds('unshare', '-rm', 'true'),
      what: 'Linux user namespaces. On Ubuntu 24.04: sysctl -w kernel.apparmor_restrict_unprivileged_userns=0',
    },
    ...downloads.filter(({ isThere }) => !isThere()).map(({ needs }) => needs()),
  ]);
  console.log(
    "The test of the package installs its dependencies, about 150 MB, through npm's own cache.",
  );
  if (hasDocker())
    console.log(`Docker runs here, so it pulls and keeps ${KAFKA_IMAGE} and ${CLICKHOUSE_IMAGE}.`);
  fetchMissing(downloads);
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, type Download } from './downloads.ts';
import {
  freePort,
  hasDocker,
  launch,
  ROOT,
  scratchDirectory,
  succeeds,
  type Launched,
} from './process.ts';

const PASSWORD = 'clickhouse-test-password';
/** The release of PyPI's chdb that has ClickHouse 25.8, the oldest that stallwatch supports. */
const OLDEST_CHDB = '3.7.2';
const OLDEST = join(CACHE, `chdb-${OLDEST_CHDB}`);

export const CLICKHOUSE_IMAGE = 'clickhouse/clickhouse-server:26.7';

/** A real server where Docker runs. Elsewhere, the test-only HTTP front on chDB. */
export const startClickHouse = () => (hasDocker() ? startInDocker() : startFront());

async function startInDocker() {
  const { GenericContainer, Wait } = await import('testcontainers');
  class OnLoopback extends GenericContainer {
    override async beforeContainerCreated() {
      this.hostConfig.PortBindings = { '8123/tcp': [{ HostIp: '127.0.0.1', HostPort: '0' }] };
    }
  }
  const container = await new OnLoopback(CLICKHOUSE_IMAGE)
    .withEnvironment({ CLICKHOUSE_USER: 'stallwatch', CLICKHOUSE_PASSWORD: PASSWORD })
    .withExposedPorts(8123)
    .withWaitStrategy(Wait.forHttp('/ping', 8123))
    .start();
  const url = `http://127.0.0.1:${container.getMappedPort(8123)}`;
  return {
    config: { url, username: 'stallwatch', password: PASSWORD },
    stop: () => container.stop(),
  };
}

/** Also lets a test freeze it, or kill it and start it again. `folder` has an engine's files to serve. */
export async function startFront(certificate?: { cert: string; key: string }, folder?: string) {
  const scratch = scratchDirectory();
  const port = await freePort();
  const script = join(ROOT, 'test/servers/clickhouseFront.js');
  let front: Launched;
  const server = {
    config: {
      url: `${certificate ? 'https' : 'http'}://127.0.0.1:${port}`,
      username: 'stallwatch',
      password: PASSWORD,
    },
    async start() {
      front = launch(process.execPath, [
        script,
        String(port),
        folder ?? scratch.path,
        PASSWORD,
        ...(certificate ? [JSON.stringify(certificate)] : []),
      ]);
      await front.until(() => front.stdout.includes('listening'));
    },
    freeze: () => front.child.kill('SIGSTOP'),
    thaw: () => front.child.kill('SIGCONT'),
    kill: () => front.stop('SIGKILL'),
    stop: () => server.kill().then(scratch.remove),
  };
  await server.start();
  return server;
}

export const OLDEST_CLICKHOUSE: Download = {
  name: `ClickHouse 25.8 (chdb ${OLDEST_CHDB})`,
  from: 'PyPI',
  megabytes: 860,
  folder: OLDEST,
  isThere: () => existsSync(OLDEST),
  needs: () => ({
    found: succeeds('python3', '-c', 'import ensurepip'),
    what: 'Python 3 with venv, to fetch ClickHouse 25.8: apt-get install python3-venv',
  }),
  commands(folder) {
    const install = ['install', '-q', '--no-deps', '--only-binary=:all:', `chdb==${OLDEST_CHDB}`];
    return [
      ['python3', '-m', 'venv', folder],
      [join(folder, 'bin/python'), '-m', 'pip', ...install],
    ];
  },
};

/** A test-only HTTP front on the engine of ClickHouse 25.8. */
export async function startOldestClickHouse() {
  const scratch = scratchDirectory();
  const port = await freePort();
  const script = join(ROOT, 'test/servers/clickhouseFront.py');
  const front = launch(join(OLDEST, 'bin/python'), [script, String(port), scratch.path]);
  await front.until(() => front.stdout.includes('listening'));
  return {
    config: { url: `http://127.0.0.1:${port}` },
    stop: () => front.stop('SIGKILL').then(scratch.remove),
  };
}

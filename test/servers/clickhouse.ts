import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import {
  available,
  CACHE,
  freePort,
  hasDocker,
  launch,
  ROOT,
  scratchDirectory,
  type Launched,
} from './process.ts';

const PASSWORD = 'clickhouse-test-password';
/** The release of PyPI's chdb that has ClickHouse 25.8, the oldest that stallwatch supports. */
const OLDEST_CHDB = '3.7.2';
const OLDEST = join(CACHE, `chdb-${OLDEST_CHDB}`);

/** A real server where Docker runs. Elsewhere, the test-only HTTP front on chDB. */
export const startClickHouse = () => (hasDocker() ? startInDocker() : startFront());

async function startInDocker() {
  const { GenericContainer, Wait } = await import('testcontainers');
  class OnLoopback extends GenericContainer {
    override async beforeContainerCreated() {
      this.hostConfig.PortBindings = { '8123/tcp': [{ HostIp: '127.0.0.1', HostPort: '0' }] };
    }
  }
  const container = await new OnLoopback('clickhouse/clickhouse-server:26.7')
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

/** Also lets a test freeze it, or kill it and start it again. */
export async function startFront(certificate?: { cert: string; key: string }) {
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
        scratch.path,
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

function fetchOldest() {
  if (existsSync(OLDEST)) return true;
  mkdirSync(CACHE, { recursive: true });
  const partial = `${OLDEST}.${process.pid}`;
  const install = ['install', '-q', '--no-deps', '--only-binary=:all:', `chdb==${OLDEST_CHDB}`];
  const fetched =
    spawnSync('python3', ['-m', 'venv', partial]).status === 0 &&
    spawnSync(join(partial, 'bin/python'), ['-m', 'pip', ...install]).status === 0;
  // Another test file may be fetching it too.
  if (fetched && !existsSync(OLDEST)) renameSync(partial, OLDEST);
  rmSync(partial, { recursive: true, force: true });
  return existsSync(OLDEST);
}

export const hasOldestClickHouse = () =>
  available(fetchOldest(), 'ClickHouse 25.8 needs Python 3 with its venv module, and PyPI.');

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

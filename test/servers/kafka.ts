import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, type Download } from './downloads.ts';
import {
  freePort,
  hasDocker,
  launch,
  onPath,
  ROOT,
  scratchDirectory,
  type Launched,
} from './process.ts';

const VERSION = '4.3.1';
const JARS = join(CACHE, `kafka-${VERSION}`);
const POM = join(ROOT, 'test/servers/kafka-pom.xml');
const CLUSTER_ID = 'c3RhbGx3YXRjaC10ZXN0cw';

export const KAFKA_IMAGE = `apache/kafka:${VERSION}`;

export const KAFKA: Download = {
  name: `Kafka ${VERSION}`,
  from: 'Maven Central',
  megabytes: 45,
  folder: JARS,
  isThere: () => existsSync(JARS),
  needs: () => ({ found: onPath('mvn'), what: 'Maven, to fetch Kafka: apt-get install maven' }),
  commands(folder) {
    const flags = ['-DincludeScope=runtime', `-DoutputDirectory=${folder}`];
    return [['mvn', '-q', '-B', '-f', POM, 'dependency:copy-dependencies', ...flags]];
  },
};

const settingsFor = (host: string, port: number, controllerPort: number) => ({
  'node.id': 1,
  'process.roles': 'broker,controller',
  listeners: `PLAINTEXT://${host}:${port},CONTROLLER://127.0.0.1:${controllerPort}`,
  'advertised.listeners': `PLAINTEXT://127.0.0.1:${port}`,
  'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT',
  'controller.listener.names': 'CONTROLLER',
  'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
  'auto.create.topics.enable': false,
  'offsets.topic.replication.factor': 1,
  'offsets.topic.num.partitions': 1,
  'transaction.state.log.replication.factor': 1,
  'transaction.state.log.min.isr': 1,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1000,
  'log.cleaner.dedupe.buffer.size': 8_388_608,
});

/** A real broker on loopback. */
export const startKafka = () => (hasDocker() ? startInDocker() : startFromJars());

async function startInDocker() {
  const { GenericContainer, Wait } = await import('testcontainers');
  const port = await freePort();
  const settings = Object.entries(settingsFor('0.0.0.0', port, 9093));
  class OnLoopback extends GenericContainer {
    override async beforeContainerCreated() {
      this.hostConfig.PortBindings = {
        [`${port}/tcp`]: [{ HostIp: '127.0.0.1', HostPort: String(port) }],
      };
    }
  }
  const container = await new OnLoopback(KAFKA_IMAGE)
    .withEnvironment(
      Object.fromEntries(
        settings.map(([key, value]) => [
          `KAFKA_${key.toUpperCase().replaceAll('.', '_')}`,
          String(value),
        ]),
      ),
    )
    .withExposedPorts({ container: port, host: port })
    .withWaitStrategy(Wait.forLogMessage('Kafka Server started'))
    .start();
  return { brokers: [`127.0.0.1:${port}`], stop: () => container.stop() };
}

/** Also lets a test freeze the broker, or kill it and start it again. `more` may add to its settings. */
export async function startFromJars(more = (settings: object) => settings) {
  const scratch = scratchDirectory();
  const port = await freePort();
  const file = join(scratch.path, 'server.properties');
  const settings = more({
    ...settingsFor('127.0.0.1', port, await freePort()),
    'log.dirs': join(scratch.path, 'data'),
  });
  writeFileSync(
    file,
    Object.entries(settings)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  );
  const java = (...args: string[]) =>
    launch('java', [
      '-Xmx512m',
      '-XX:TieredStopAtLevel=1',
      '-XX:+UseSerialGC',
      '-cp',
      `${JARS}/*`,
      ...args,
    ]);

  const format = java('kafka.tools.StorageTool', 'format', '-t', CLUSTER_ID, '-c', file);
  if ((await format.exited) !== 0) throw new Error(format.output);
  let broker: Launched;
  const kafka = {
    brokers: [`127.0.0.1:${port}`],
    async start() {
      broker = java('kafka.Kafka', file);
      await broker.until(() => broker.output.includes('Kafka Server started'));
    },
    freeze: () => broker.child.kill('SIGSTOP'),
    thaw: () => broker.child.kill('SIGCONT'),
    kill: () => broker.stop('SIGKILL'),
    stop: () => kafka.kill().then(scratch.remove),
  };
  await kafka.start();
  return kafka;
}

/** Three brokers that are also the quorum, with Kafka's own defaults for failover. Their ids are 0 to 2. */
export async function startThreeBrokers() {
  const ports = [await freePort(), await freePort(), await freePort()];
  const voters = ports.map((port, id) => `${id}@127.0.0.1:${port}`).join();
  const nodes = await Promise.all(
    ports.map((port, id) =>
      startFromJars((settings) => ({
        ...settings,
        'node.id': id,
        listeners: String(Reflect.get(settings, 'listeners')).replace(/\d+$/, String(port)),
        'controller.quorum.voters': voters,
        'offsets.topic.replication.factor': 3,
      })),
    ),
  );
  return {
    nodes,
    brokers: nodes.flatMap(({ brokers }) => brokers),
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}

import { MINUTE } from '@stallwatch/core';
import { SimulatedKubernetes } from '@stallwatch/simulator';
import { read, readerOf, sourceType } from '@stallwatch/sources';
import { expect, test } from 'vitest';
import { random } from '../support/random.ts';

const ZONE = 'topology.kubernetes.io/zone';
const type = sourceType('kubernetes');

test('a reader gives what a first reading would, and leaves its earlier readings as they were', () => {
  const [cluster, reader, next] = [new SimulatedKubernetes(), readerOf(type), random(7)];
  let at = Date.UTC(2027, 0, 1);
  cluster.now = () => at;
  const pick = (all) => all[Math.floor(next() * all.length)];
  const any = (list) => pick([...cluster.lists[list].keys()]);
  cluster
    .addNode('node-1', { labels: { [ZONE]: 'a' } })
    .addNode('node-2')
    .addNode('node-3');
  cluster.deploy('prod', 'web', { replicas: 4 });
  cluster.deploy('prod', 'db', { replicas: 3, kind: 'StatefulSet' });
  const changes = [
    ...['crash', 'failPull', 'unschedule', 'mend', 'mend', 'replace'].map(
      (step) => () => cluster[step](any('pods')),
    ),
    ...['loseNode', 'mendNode'].map((step) => () => cluster[step](any('nodes'))),
    // Time alone changes some records, and a clock may step back.
    () => (at += 10 * MINUTE),
    () => (at -= 5 * MINUTE),
  ];
  const readings = Array.from({ length: 40 }, (_, step) => {
    // Zones have records only while there are two.
    const labels = { [ZONE]: step % 4 < 2 ? 'a' : 'b' };
    cluster.change('nodes', 'node-3', { metadata: { labels } });
    pick(changes)();
    const poll = { name: 'lab', at };
    return [reader(cluster.data(), poll), read(type, cluster.data(), poll)];
  });
  for (const [reused, first] of readings) expect(reused).toEqual(first);
  const zoned = readings.map(([{ observed }]) => observed.some(({ zone }) => zone));
  expect(zoned.join()).toContain('true,false');
});

test('a record that has not changed is the same object at the next reading', () => {
  const [cluster, reader] = [new SimulatedKubernetes(), readerOf(type)];
  const [pod] = cluster
    .addNode('node-1')
    .deploy('prod', 'db', { replicas: 2, kind: 'StatefulSet' });
  const observe = () => reader(cluster.data(), { name: 'lab', at: Date.now() }).observed;
  const before = observe();
  cluster.crash(pod);
  const renewed = observe().filter((one) => !before.includes(one));
  expect(renewed.map(({ name }) => name)).toEqual(['db-0', 'prod/db']);
});

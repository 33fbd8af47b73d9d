// A simulated cluster, in which pods are replaced at a steady rate.
import { setTimeout } from 'node:timers/promises';
import { DAY, SECOND } from '@stallwatch/core';
import { SimulatedKubernetes } from '@stallwatch/simulator';
import { random } from '../../test/support/random.ts';
import { serve } from '../serve.ts';
import { defined, every } from '../support.ts';

const PODS_PER_NODE = 30;
const PODS_PER_WORKLOAD = 10;
const WORKLOADS_PER_NAMESPACE = 20;
const TICKS_PER_MINUTE = 60;

const cluster = new SimulatedKubernetes();
const nodes: string[] = [];
/** Those that are ready. */
const pods: string[] = [];
let lists = 0;

export const methods = serve({
  async start(nodeCount: number) {
    // No two objects have the same times, as in a cluster that has grown over days.
    let time = Date.now() - 7 * DAY;
    cluster.now = () => (time += SECOND);
    for (let n = 0; n < nodeCount; n++) {
      nodes.push(`node-${n}`);
      cluster.addNode(`node-${n}`, { labels: { 'topology.kubernetes.io/zone': `zone-${n % 3}` } });
    }
    for (let n = 0; pods.length < nodeCount * PODS_PER_NODE; n++) {
      const first = pods.length % nodeCount;
      pods.push(
        ...cluster.deploy(`team-${Math.floor(n / WORKLOADS_PER_NAMESPACE)}`, `app-${n}`, {
          replicas: PODS_PER_WORKLOAD,
          nodes: nodes.slice(first, first + PODS_PER_WORKLOAD),
          kind: n % 10 === 9 ? 'StatefulSet' : 'Deployment',
        }),
      );
    }
    cluster.now = Date.now;
    for (let n = 0; n < pods.length; n += 1000) cluster.crash(defined(pods.splice(n, 1)[0]));
    cluster.intercept = ({ url }) => {
      if (url.searchParams.has('limit')) lists++;
      return undefined;
    };
    await cluster.listen();
    return { source: cluster.source(), pods: cluster.lists.pods.size, ready: pods.length };
  },

  /** In each minute 1% of the pods are replaced, and a fifth of the nodes post their status. */
  async churn({ minute, minutes, seed }: { minute: number; minutes: number; seed: number }) {
    const next = random(seed);
    const before = { lists, bytes: cluster.sentBytes };
    const starting: Promise<unknown>[] = [];
    const total = cluster.lists.pods.size;
    let [ticks, posted] = [0, 0];
    const tick = () => {
      const elapsed = ++ticks / TICKS_PER_MINUTE;
      while (starting.length < (elapsed * total) / 100) {
        const pod = cluster.replace(defined(pods.splice(next() * pods.length, 1)[0]));
        // It takes a poll's time to start, so that both of its states are seen.
        starting.push(setTimeout(minute / 4).then(() => (cluster.mend(pod), pods.push(pod))));
      }
      while (posted < (elapsed * nodes.length) / 5)
        cluster.change('nodes', defined(nodes[posted++ % nodes.length]), {});
    };
    await every(minute / TICKS_PER_MINUTE, tick, () => ticks < minutes * TICKS_PER_MINUTE);
    await Promise.all(starting);
    return { replaced: starting.length, listMb: before.bytes / 1e6, lists: lists - before.lists };
  },

  /** As `kubectl apply` would. */
  deploy: (name: string) => cluster.deploy('default', name, { replicas: 2 }).length,
});

import { MINUTE, SECOND } from '@stallwatch/core';
import { describe, expect, test, vi } from 'vitest';
import { monotonicClock } from '../support/client.ts';
import { clientOf, listed, smallCluster } from '../support/cluster.ts';
import { random } from '../support/random.ts';

const KINDS = 12;
const until = (check) => vi.waitFor(check, { interval: 2, timeout: 10_000 });
const nameOf = (pod) => pod.split('/')[1];
const isWatch = ({ url }) => url.searchParams.has('watch');

/** A client whose first poll is over, and whose watches have been open for a while. */
async function watching(settings = {}) {
  const advance = monotonicClock();
  const { cluster, pods } = await smallCluster();
  const poll = await clientOf({ ...cluster.source(), ...settings });
  await poll();
  await poll();
  advance(2 * SECOND);
  listed(cluster);
  const shows = (pod, status) =>
    until(async () => expect((await poll()).named(nameOf(pod)).status).toBe(status));
  const reopened = () =>
    until(() => expect(cluster.calls.filter(isWatch).length).toBeGreaterThanOrEqual(KINDS));
  return { cluster, pods, poll, advance, shows, reopened };
}

describe('lists and watches', () => {
  test('after many changes, the copy is what a list gives', async () => {
    const { cluster, poll, advance, reopened } = await watching();
    const next = random(1);
    const pick = (all) => all[Math.floor(next() * all.length)];
    const any = (list) => pick([...cluster.lists[list].keys()]);
    const changes = [
      (n) => cluster.deploy(pick(['prod', 'test']), `app-${n}`, { replicas: 3 }),
      (n) => cluster.deploy('prod', `db-${n}`, { kind: 'StatefulSet', replicas: 2 }),
      (n) => cluster.addNode(`more-${n}`),
      () => cluster.remove('pods', cluster.replace(any('pods'))),
      () => cluster.addEvent(any('pods'), 'Pulled', 'It is there', 'Normal'),
      ...['crash', 'failPull', 'mend', 'replace'].map((step) => () => cluster[step](any('pods'))),
      ...['loseNode', 'mendNode'].map((step) => () => cluster[step](any('nodes'))),
      () => cluster.addEvent(any('pods'), 'FailedMount', `volume ${next()}`),
    ];
    for (const interruption of ['endWatches', 'cutWatches']) {
      changes[0](interruption);
      cluster[interruption]();
      for (let n = 0; n < 30; n++) pick(changes)(`${interruption}-${n}`);
      await reopened();
      await poll();
      advance(2 * SECOND);
      expect(listed(cluster)).toEqual([]);
    }
    cluster.pageSize = 7;
    const fresh = await (await clientOf(cluster.source()))();
    expect(fresh.data.pods).toHaveLength(cluster.lists.pods.size);
    await until(async () => expect((await poll()).data).toEqual(fresh.data));
  });

  test('while the watches end on time, a poll is one request, and says how old it may be', async () => {
    const { cluster, poll, advance, reopened } = await watching();
    for (let round = 0; round < 3; round++) {
      advance(43 * SECOND);
      expect((await poll()).restAgeMs).toBeGreaterThanOrEqual(45 * SECOND);
      cluster.compact();
      cluster.endWatches();
      await reopened();
      expect((await poll()).restAgeMs).toBeLessThan(10 * SECOND);
      const others = cluster.calls.splice(0).filter((call) => !isWatch(call));
      expect(others.map(({ url }) => url.pathname)).toEqual(['/readyz', '/readyz']);
      advance(2 * SECOND);
    }
  });

  test('an object that changes in nothing that is kept stays the same object', async () => {
    const { cluster, pods, poll, shows } = await watching();
    const [before] = (await poll()).data.pods;
    cluster.change('pods', pods[0], { status: { podIP: '10.244.1.10' } }).failPull(pods[1]);
    await shows(pods[1], 'ImagePullBackOff');
    expect((await poll()).data.pods[0]).toBe(before);
  });

  test('after a 410 it is listed again, and what went meanwhile is gone', async () => {
    const { cluster, pods, poll } = await watching();
    cluster.cutWatches();
    cluster.remove('pods', pods[0]);
    cluster.compact();
    await until(async () => expect((await poll()).data.pods).toHaveLength(1));
    expect(listed(cluster)).toContain('pods');
  });

  test('a list whose next page has expired fails the poll, and is not half used', async () => {
    const { cluster } = await smallCluster();
    cluster.pageSize = 1;
    cluster.intercept = ({ url }) => void (url.searchParams.has('continue') && cluster.compact());
    const poll = await clientOf(cluster.source());
    await expect(poll()).rejects.toThrow('410');
    cluster.intercept = undefined;
    expect((await poll()).data.pods).toHaveLength(2);
  });

  test('connections that die in silence are believed for under a minute', async () => {
    const { cluster, pods, poll, advance } = await watching();
    cluster.silenceWatches();
    cluster.failPull(pods[0]).addEvent(pods[1], 'FailedMount', 'no such volume');
    advance(54 * SECOND);
    const { named, data } = await poll();
    expect(named(nameOf(pods[0])).status).toBe('ImagePullBackOff');
    expect(data.events).toHaveLength(1);
  });

  test.each([
    ['is answered, and then says nothing', () => undefined],
    ['is ended at once', (response) => response.end()],
    ['sends what is not a change', (response) => response.write('<html>\n')],
    ['is cut within a line', (response) => response.end('{"type":"MODIFIED","obj')],
  ])('a watch that %s does not vouch for the copy', async (_, stream) => {
    const { cluster, pods, poll, advance, reopened } = await watching();
    cluster.intercept = (call) => (isWatch(call) ? { body: '', stream } : undefined);
    advance(54 * SECOND);
    cluster.cutWatches();
    cluster.failPull(pods[0]);
    await reopened();
    expect((await poll()).named(nameOf(pods[0])).status).toBe('ImagePullBackOff');
  });

  test('while etcd is down polls fail, though the watches stay open', async () => {
    const { cluster, poll } = await watching();
    cluster.isEtcdDown = true;
    await expect(poll()).rejects.toThrow('cannot reach etcd');
    cluster.isEtcdDown = false;
    await poll();
    expect(listed(cluster)).toHaveLength(KINDS);
  });

  test('etcd is not blamed by a server that has yet to connect to it', async () => {
    const { cluster, poll } = await watching();
    const body = ['etcd-readiness', 'informer-sync', 'poststarthook/rbac/bootstrap-roles']
      .map((check) => `[-]${check} failed: reason withheld`)
      .join('\n');
    cluster.intercept = () => ({ status: 500, body });
    await expect(poll()).rejects.toThrow(/^(?!.*etcd).*starting/s);
  });

  test('a server that was away between two polls is listed again', async () => {
    const { cluster, pods, shows } = await watching();
    await cluster.close();
    cluster.failPull(pods[0]).compact();
    await cluster.listen();
    await shows(pods[0], 'ImagePullBackOff');
  });

  test('a token that is refused fails the poll, though the watches stay open', async () => {
    const { cluster, poll } = await watching();
    cluster.token = 'another';
    await expect(poll()).rejects.toMatchObject({
      message: expect.stringContaining('401: Unauthorized'),
      hint: expect.stringContaining('has expired'),
    });
  });

  test('an object that does not fit spoils no other', async () => {
    const { cluster, pods, poll } = await watching();
    cluster.change('pods', pods[0], { status: { conditions: 'none' } });
    await until(async () => expect((await poll()).coverage.malformed).toBe(1));
    expect((await poll()).named(nameOf(pods[1])).phase).toBe('running');
    expect(listed(cluster)).toEqual([]);
  });

  test.each([
    ['open', undefined],
    ['unanswered', () => new Promise(() => undefined)],
    ['about to be tried again', () => ({ body: '' })],
  ])('closing leaves no socket or timer, with watches that are %s', async (_, answer) => {
    const { cluster } = await smallCluster();
    const held = () =>
      process.getActiveResourcesInfo().filter((one) => /Timeout|TCPSocket/.test(one));
    const poll = await clientOf(cluster.source());
    const before = await until(() => held().length);
    cluster.intercept = (call) => (isWatch(call) ? answer?.() : undefined);
    await poll();
    await until(() => expect(cluster.calls.filter(isWatch)).toHaveLength(KINDS));
    expect(held().length).toBeGreaterThan(before + KINDS);
    await poll.client.close();
    // The one more is the timer of this wait.
    await vi.waitFor(() => expect(held().length).toBeLessThanOrEqual(before + 1), {
      interval: 2,
      timeout: 800,
    });
  });
});

describe('a narrower role', () => {
  test('loses only what it cannot list, until it is given that', async () => {
    const advance = monotonicClock();
    const { cluster } = await smallCluster();
    cluster.forbidden.add('nodes').add('events');
    const poll = await clientOf(cluster.source());
    const { named, coverage } = await poll();
    expect(named('prod/web').groups).toMatchObject([{ working: 2 }]);
    expect(coverage.forbidden).toMatchObject([{ name: 'nodes' }]);
    expect(poll.client.unseen()).toEqual([
      expect.stringContaining('nodes would add lost nodes'),
      expect.stringContaining('events would add why'),
    ]);
    listed(cluster);
    cluster.forbidden.clear();
    await poll();
    expect(listed(cluster)).toEqual([]);
    advance(MINUTE);
    expect((await poll()).named('node-1').phase).toBe('running');
  });

  test('that loses pods while they are watched has them unread, and not gone', async () => {
    const { cluster, poll, reopened } = await watching();
    cluster.forbidden.add('pods');
    cluster.endWatches();
    await reopened();
    expect((await poll()).coverage.unread).toMatchObject([{ name: 'pods' }]);
  });

  test('that may not watch is listed at each poll, and doctor says so', async () => {
    const { cluster, pods } = await smallCluster();
    cluster.forbidden.add('watch pods');
    const poll = await clientOf(cluster.source());
    await poll();
    expect(await poll.client.diagnose()).toEqual([expect.stringContaining('may not watch pods')]);
    listed(cluster);
    cluster.failPull(pods[0]);
    expect((await poll()).named(nameOf(pods[0])).status).toBe('ImagePullBackOff');
    expect(listed(cluster)).toEqual(['pods']);
  });

  test('that is bound in some namespaces reads those under `include`, and fails without', async () => {
    const { cluster } = await smallCluster();
    cluster.deploy('other', 'api');
    cluster.granted = ['prod'];
    await expect((await clientOf(cluster.source()))()).rejects.toThrow('may list nothing');
    const poll = await clientOf({ ...cluster.source(), include: ['prod', 'other'] });
    const { data, coverage } = await poll();
    expect(data.pods).toHaveLength(2);
    expect(coverage.unread).toMatchObject([{ name: 'pods in other' }]);
  });
});

describe('what is kept', () => {
  async function keptWith(quoteLogs) {
    const { cluster } = await smallCluster();
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': 'said-in-an-annotation',
    };
    const [pod] = cluster.deploy('prod', 'api', { annotations });
    cluster
      .crash(pod, { output: 'said-at-the-end' })
      .addEvent(pod, 'Unhealthy', 'Liveness probe failed: said-by-a-probe')
      .addEvent(pod, 'ProbeWarning', 'Readiness probe warning: said-in-a-redirect')
      .addEvent(pod, 'FailedPreStopHook', 'Exec lifecycle hook ([said-in-a-hook]) failed');
    const { data } = await (await clientOf({ ...cluster.source(), quoteLogs }))();
    const found = JSON.stringify(data).match(/\w+-(in|at|by)-(an?|the)-\w+|managedFields/g) ?? [];
    const logs = cluster.calls.filter(({ url }) => url.pathname.endsWith('/log'));
    return { found: [...new Set(found)], logs: logs.length };
  }

  test('is no environment, command or annotation, and nothing that a container wrote', async () => {
    expect(await keptWith(false)).toEqual({ found: [], logs: 0 });
  });

  test('with `quoteLogs` is also its last words, and a failed probe’s', async () => {
    expect(await keptWith(true)).toEqual({
      found: ['said-at-the-end', 'said-by-a-probe'],
      logs: 1,
    });
  });

  test.each([0, -10 * MINUTE])(
    'is a failed Job that is deleted at once, for a while, with the server’s clock %i ms ahead',
    async (ahead) => {
      const { cluster, poll, advance } = await watching();
      cluster.now = () => Date.now() + ahead;
      const date = new Date(cluster.now()).toUTCString();
      cluster.intercept = ({ url }) =>
        url.pathname === '/readyz' ? { body: 'ok', headers: { date } } : undefined;
      await poll();
      const lastTransitionTime = new Date(cluster.now()).toISOString();
      for (const [name, type, ttlSecondsAfterFinished] of [
        ['done', 'Complete', 0],
        ['by-hand', 'Failed', undefined],
        ['migrate', 'Failed', 0],
      ]) {
        cluster.create('jobs', {
          metadata: { namespace: 'prod', name },
          spec: { ttlSecondsAfterFinished },
          status: { conditions: [{ type, status: 'True', lastTransitionTime }] },
        });
        cluster.remove('jobs', `prod/${name}`);
      }
      const jobs = async () => (await poll()).observed.filter(({ kind }) => kind === 'job');
      await until(async () =>
        expect(await jobs()).toMatchObject([{ name: 'prod/migrate', phase: 'failed' }]),
      );
      expect(await jobs()).toHaveLength(1);
      advance(2 * MINUTE);
      await poll();
      expect(await jobs()).toEqual([]);
    },
  );
});

test('5,000 failing pods cost twenty probes a poll, and none is asked twice', async () => {
  const { cluster, pods } = await smallCluster();
  cluster.crash(pods[0]).unschedule(pods[1]);
  for (let n = 0; n < 5000; n++) {
    const { metadata, spec, status } = cluster.get('pods', pods[n % 2]);
    cluster.put('pods', {
      metadata: {
        name: `pod-${n}`,
        uid: `${n}`,
        namespace: 'prod',
        creationTimestamp: metadata.creationTimestamp,
      },
      spec: { nodeName: spec.nodeName },
      status: n % 2 ? status : { phase: 'Running', containerStatuses: status.containerStatuses },
    });
  }
  const { client } = await clientOf({ ...cluster.source(), quoteLogs: true });
  const probes = () =>
    cluster.calls.map(({ url }) => url.href).filter((url) => /\/log|involved/.test(url));
  for (const total of [20, 40]) {
    await client.poll(new AbortController().signal);
    expect(probes()).toHaveLength(total);
  }
  expect(new Set(probes()).size).toBe(40);
});

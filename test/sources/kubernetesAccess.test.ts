import fs, { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { MINUTE } from '@stallwatch/core';
import { certificateFor } from '@stallwatch/simulator';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sourcesOf } from '../../services/app/src/config/discover.ts';
import { scratchDirectory } from '../servers/process.ts';
import { monotonicClock } from '../support/client.ts';
import { clientOf, listed, smallCluster } from '../support/cluster.ts';

/** Gives a function that writes a file in a new folder, and gives its path. */
function folder() {
  const { path, remove } = scratchDirectory();
  onTestFinished(remove);
  const write = (name, content) => {
    const file = join(path, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), {
      mode: 0o700,
    });
    return file;
  };
  return Object.assign(write, { path });
}

const kubeconfig = (
  { origin, token },
  { name = 'lab', user = { token }, cluster, namespace } = {},
) => ({
  'current-context': name,
  contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  clusters: [{ name, cluster: { server: origin, ...cluster } }],
  users: [{ name, user }],
});

/** Has the folder of a pod's service account be this one. */
function mountAccount({ path }) {
  const spies = ['readFileSync', 'existsSync'].map((name) => {
    const real = fs[name];
    const moved = (file) =>
      typeof file === 'string'
        ? file.replace('/var/run/secrets/kubernetes.io/serviceaccount', path)
        : file;
    return vi.spyOn(fs, name).mockImplementation((file, ...rest) => real(moved(file), ...rest));
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    syncBuiltinESMExports();
  });
}

const podsOf = async (poll) => (await poll()).data.pods.length;

describe('a kubeconfig', () => {
  test('may be several files, each with paths of its own, and the first to say a thing holds', async () => {
    const [server, own] = await Promise.all(['api.test', 'stallwatch'].map(certificateFor));
    const { cluster } = await smallCluster(server);
    const presented = new Set();
    Object.assign(cluster.server, { requestCert: true, rejectUnauthorized: false });
    cluster.server.on('secureConnection', (socket) =>
      presented.add(socket.getPeerCertificate().subject?.CN),
    );
    const write = folder();
    write('a/ca.pem', server.cert);
    write('b/keys/token', `${cluster.token}\n`);
    write('b/keys/own.pem', own.cert);
    const { users, ...first } = kubeconfig(cluster, {
      cluster: { 'certificate-authority': 'ca.pem', 'tls-server-name': 'api.test' },
      user: {
        tokenFile: 'keys/token',
        'client-certificate': 'keys/own.pem',
        'client-key-data': btoa(own.key),
      },
    });
    const second = { ...kubeconfig(cluster), 'current-context': 'other', users };
    const files = [
      join(write.path, 'missing'),
      write('empty', ''),
      write('a/config', first),
      write('b/config', second),
    ];
    const { data } = await (await clientOf({}, { KUBECONFIG: files.join(':') }))();
    expect(data).toMatchObject({ context: 'lab', pods: [{}, {}] });
    expect([...presented]).toEqual(['stallwatch']);
  });

  test('whose current context changes goes on with the one from the start', async () => {
    const advance = monotonicClock();
    const [{ cluster }, { cluster: other }] = [await smallCluster(), await smallCluster()];
    const write = folder();
    const KUBECONFIG = `${write('first', '')}:${write('second', kubeconfig(cluster))}`;
    const poll = await clientOf({}, { KUBECONFIG });
    await poll();
    write('first', kubeconfig(other, { name: 'other' }));
    advance(2 * MINUTE);
    expect((await poll()).data.context).toBe('lab');
    expect(other.calls).toEqual([]);
  });

  test('that comes to name another cluster has that one listed', async () => {
    const [{ cluster }, { cluster: other }] = [await smallCluster(), await smallCluster()];
    other.deploy('prod', 'api');
    const write = folder();
    const poll = await clientOf({ kubeconfig: write('config', kubeconfig(cluster)) });
    await poll();
    cluster.token = other.token = 'the-next-token';
    write('config', kubeconfig(other));
    expect(await podsOf(poll)).toBe(3);
  });

  test('gives the namespace to read, if the role is bound only there', async () => {
    const { cluster } = await smallCluster();
    cluster.granted = ['prod'];
    const file = folder()('config', kubeconfig(cluster, { namespace: 'prod' }));
    const { data, coverage } = await (await clientOf({ kubeconfig: file }))();
    expect([data.pods.length, coverage.seesAll]).toEqual([2, false]);
  });

  test.each([
    ['users: [{name: a, user: {token: "kept-to-itself', 'Cannot use'],
    [{ users: 'kept-to-itself' }, 'its users is not as a kubeconfig has it'],
    [{ contexts: [{ name: 'lab', context: { cluster: 'lab' } }] }, 'with one of lab'],
    [kubeconfig({ origin: 'kept-to-itself' }), 'has no `server`'],
    [kubeconfig({ origin: 'https://127.0.0.1' }, { user: { tokenFile: 'gone' } }), 'Cannot read'],
    [
      kubeconfig(
        { origin: 'https://127.0.0.1' },
        { user: { 'client-key-data': 'kept-to-itself' } },
      ),
      'is not PEM',
    ],
  ])('that is wrong is refused at the start, and not quoted: %#', async (content, words) => {
    const error = await clientOf({ kubeconfig: folder()('config', content) }).catch((one) => one);
    expect(error.message).toContain(words);
    expect(error.message).not.toContain('kept-to-itself');
  });
});

describe('credentials', () => {
  test('a token that is rotated in its file costs no poll and no list', async () => {
    const { cluster } = await smallCluster();
    const write = folder();
    const poll = await clientOf({ url: cluster.origin, tokenFile: write('token', cluster.token) });
    await poll();
    await poll();
    listed(cluster);
    write('token', (cluster.token = 'the-next-token'));
    expect(await podsOf(poll)).toBe(2);
    expect(listed(cluster)).toEqual([]);
  });

  async function withPlugin(script) {
    const { cluster } = await smallCluster();
    const write = folder();
    write('bin/login', `#!/bin/sh\necho "$1 $KUBERNETES_EXEC_INFO" >> "$FOLDER/runs"\n${script}`);
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: './bin/login',
      args: ['get-token'],
      env: [{ name: 'FOLDER', value: write.path }],
    };
    const file = write('config', kubeconfig(cluster, { user: { exec } }));
    const poll = await clientOf({ kubeconfig: file }, { PATH: process.env.PATH });
    const runs = () => readFileSync(join(write.path, 'runs'), 'utf8').trim().split('\n');
    return { cluster, write, poll, runs };
  }

  test('a plugin is run again only when its token is refused, or about to expire', async () => {
    const advance = monotonicClock();
    const { cluster, write, poll, runs } = await withPlugin('cat "$FOLDER/output"');
    const issue = (token, lasts) => {
      const expirationTimestamp = new Date(Date.now() + lasts).toISOString();
      write('output', { status: { token: (cluster.token = token), expirationTimestamp } });
    };
    issue('the-first-token', 15 * MINUTE);
    await poll();
    advance(2 * MINUTE);
    await poll();
    expect(runs()).toEqual([expect.stringMatching(/^get-token .*"interactive":false/)]);
    issue('the-second-token', MINUTE);
    expect(await podsOf(poll)).toBe(2);
    expect(runs()).toHaveLength(2);
    advance(MINUTE);
    await poll();
    expect(runs()).toHaveLength(3);
  });

  test.each([
    ['echo kept-to-itself; echo kept-to-itself >&2; exit 3', 'login'],
    ['echo kept-to-itself', 'printed no token'],
  ])('a plugin that fails fails the poll, and is not quoted: %#', async (script, words) => {
    const { poll, cluster } = await withPlugin(script);
    const error = await poll().catch((one) => one);
    expect(error.message).toContain(words);
    expect(error.message + error.hint).not.toContain('kept-to-itself');
    expect(cluster.calls).toEqual([]);
  });

  test('in a pod they are its service account’s, whose token is rotated', async () => {
    const server = await certificateFor('localhost');
    const { cluster } = await smallCluster(server);
    const write = folder();
    write('ca.crt', server.cert);
    write('namespace', 'prod');
    write('token', cluster.token);
    mountAccount(write);
    const env = {
      HOME: write.path,
      KUBERNETES_SERVICE_HOST: 'localhost',
      KUBERNETES_SERVICE_PORT: `${cluster.port}`,
    };
    const poll = await clientOf({}, env);
    expect(await podsOf(poll)).toBe(2);
    write('token', (cluster.token = 'the-next-token'));
    expect(await podsOf(poll)).toBe(2);
    await expect(clientOf({}, { ...env, KUBECONFIG: join(write.path, 'gone') })).rejects.toThrow(
      'finds no kubeconfig',
    );
  });
});

describe('discovery', () => {
  const NOMAD = { NOMAD_ADDR: 'http://127.0.0.1:4646' };
  const found = (env) =>
    sourcesOf({}, env)
      .map(({ type }) => type)
      .sort();

  test('KUBECONFIG adds a source to the others', () => {
    const { path } = folder();
    expect(found({ ...NOMAD, HOME: path, KUBECONFIG: join(path, 'config') })).toEqual([
      'kubernetes',
      'nomad',
    ]);
  });

  test.each([
    ['a default kubeconfig', '.kube/config'],
    ['a pod', 'token'],
  ])('%s gives a source only if nothing else is found', (_, file) => {
    const write = folder();
    mountAccount(write);
    const env = { HOME: write.path, KUBERNETES_SERVICE_HOST: '127.0.0.1' };
    expect(() => found(env)).toThrow('nothing to watch');
    write(file, '');
    expect(found(env)).toEqual(['kubernetes']);
    expect(found({ ...env, ...NOMAD })).toEqual(['nomad']);
    expect(sourcesOf({ sources: [] }, env)).toEqual([]);
  });
});

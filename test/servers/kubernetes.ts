import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { certificateFor } from '@stallwatch/simulator';
import { operatorOf } from '../support/kubectl.ts';
import { CACHE, type Download } from './downloads.ts';
import { freePort, launch, onPath, scratchDirectory } from './process.ts';

const VERSION = '1.34.3';
const FOLDER = join(CACHE, `kubernetes-${VERSION}`);
const PACKAGES = [`kubernetes-server=${VERSION}`, `kubernetes-client=${VERSION}`, 'etcd=3.4'];

export const KUBERNETES: Download = {
  name: `Kubernetes ${VERSION} and etcd`,
  from: 'conda-forge',
  megabytes: 650,
  folder: FOLDER,
  isThere: () => existsSync(FOLDER),
  needs: () => ({ found: onPath('micromamba'), what: 'micromamba, to fetch Kubernetes' }),
  commands: (into) => [
    ['micromamba', 'create', '-y', '-q', '-p', into, '-c', 'conda-forge', ...PACKAGES],
  ],
};

/** Without the one for nodes, a node that a test makes stays as it was made. */
const CONTROLLERS = [
  ...['deployment', 'replicaset', 'namespace', 'resourcequota', 'serviceaccount'],
  'clusterrole-aggregation',
];

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

const flags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** A real control plane on loopback, with TLS and RBAC. It has no kubelet, so no pod ever runs. */
export async function startKubernetes() {
  const scratch = scratchDirectory();
  const at = (name: string) => join(scratch.path, name);
  function file(name: string, content: string | object) {
    writeFileSync(at(name), typeof content === 'string' ? content : JSON.stringify(content));
    return at(name);
  }
  const local = async (scheme: string) => `${scheme}://127.0.0.1:${await freePort()}`;
  const [url, store, peer] = [await local('https'), await local('http'), await local('http')];
  const [served, client] = [await certificateFor('kubernetes'), await certificateFor('carol')];
  const ca = file('server.crt', served.cert);
  const cluster = { server: url, 'certificate-authority': ca, 'tls-server-name': 'kubernetes' };
  const kubeconfig = (user: object, namespace?: string) =>
    file(`${randomUUID()}.kubeconfig`, {
      'current-context': 'lab',
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: 'user', user }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'user', namespace } }],
    });

  const token = randomUUID();
  const admin = kubeconfig({ token });
  const env = { PATH: `${FOLDER}/bin:/usr/bin:/bin`, HOME: scratch.path, KUBECONFIG: admin };
  const operator = operatorOf(env);
  const start = (program: string, values: Parameters<typeof flags>[0]) =>
    launch(join(FOLDER, 'bin', program), flags(values), { env, cwd: scratch.path });

  const etcd = start('etcd', {
    'data-dir': at('etcd'),
    'listen-client-urls': store,
    'advertise-client-urls': store,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
  });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signer = file('tokens.key', String(privateKey.export({ type: 'sec1', format: 'pem' })));
  const settings = {
    'etcd-servers': store,
    'bind-address': '127.0.0.1',
    'secure-port': new URL(url).port,
    // It refuses to advertise loopback. These addresses are for documentation, and nothing uses them.
    'advertise-address': '192.0.2.1',
    'service-cluster-ip-range': '203.0.113.0/24',
    'endpoint-reconciler-type': 'none',
    'cert-dir': scratch.path,
    'tls-cert-file': ca,
    'tls-private-key-file': file('server.key', served.key),
    'client-ca-file': file('client.crt', client.cert),
    'token-auth-file': file('tokens.csv', `${token},admin,admin,system:masters\n`),
    'authorization-mode': 'RBAC',
    'disable-admission-plugins': 'TaintNodesByCondition',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': signer,
    'service-account-signing-key-file': signer,
    'audit-policy-file': file('audit.json', AUDIT_POLICY),
    'audit-log-path': at('audit.log'),
  };
  let api = start('kube-apiserver', settings);
  const untilReady = () => api.until(() => operator.shell('kubectl get --raw /readyz'));
  await untilReady();

  const asClient = { kubeconfig: admin, 'secure-port': 0, 'leader-elect': false };
  const scheduler = start('kube-scheduler', asClient);
  const manager = start('kube-controller-manager', {
    ...asClient,
    controllers: CONTROLLERS.join(),
  });
  await manager.until(() => operator.shell('kubectl get serviceaccount default'));

  return {
    ...operator,
    admin,
    file,
    kubeconfig,
    /** The certificate and key of the user `carol`, who has no role yet. */
    carol: client,
    /** What service accounts have asked for, oldest first. */
    requests: () =>
      readFileSync(at('audit.log'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter(({ stage }) => stage === 'RequestReceived'),
    /** Kills the API server, and starts it again once `meanwhile` is done. */
    async restart(meanwhile?: () => Promise<unknown>) {
      await api.stop('SIGKILL');
      try {
        await meanwhile?.();
      } finally {
        api = start('kube-apiserver', settings);
        await untilReady();
      }
    },
    async stop() {
      await Promise.all([manager, scheduler, api, etcd].map((one) => one.stop('SIGKILL')));
      scratch.remove();
    },
  };
}

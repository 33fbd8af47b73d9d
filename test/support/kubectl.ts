// The tests' own changes to a real cluster, which they make with the real kubectl.
import { exec } from 'node:child_process';
import { promisify } from 'node:util';

/** `env` has a PATH with kubectl on it, and a KUBECONFIG. */
export function operatorOf(env: NodeJS.ProcessEnv) {
  /** Runs a line of shell as an operator would. It throws if that fails. */
  async function shell(line: string, input = '') {
    const running = promisify(exec)(line, { env, timeout: 120_000 });
    // A command that reads nothing may have ended already.
    running.child.stdin?.on('error', () => {}).end(input);
    return (await running).stdout;
  }
  const apply = (...items: object[]) =>
    shell('kubectl apply -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return { shell, apply };
}

export const namespaceNamed = (name: string) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name },
});

/** The Deployment `web`, whose one container is `app`. */
export const webIn = (namespace: string, container: object, { replicas = 1, pod = {} } = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', namespace },
  spec: {
    replicas,
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' } },
      spec: {
        terminationGracePeriodSeconds: 1,
        containers: [{ name: 'app', ...container }],
        ...pod,
      },
    },
  },
});

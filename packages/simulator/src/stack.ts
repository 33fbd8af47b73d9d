// The steps that go through every layer: an Ironic node, the Nova server on it, a Juju machine and a Kubernetes node.
import type { SimulatedIronic } from './ironic.ts';
import type { SimulatedJuju } from './juju.ts';
import type { SimulatedKubernetes } from './kubernetes.ts';
import type { SimulatedOpenStack } from './openstack.ts';

export interface Stack {
  ironic: SimulatedIronic;
  openstack: SimulatedOpenStack;
  juju: SimulatedJuju;
  kubernetes: SimulatedKubernetes;
}

/** Nova begins to build a server on a new node, for Juju's machine `number` if that is given. Gives its id. */
export function buildOnMetal(
  { ironic, openstack, juju }: Stack,
  node: string,
  number?: string,
  model = 'prod',
): string {
  const name = `on-${node}`;
  const id = openstack.create(name, number ? juju.tags(model, number) : {});
  const server = openstack.place(id, 'ironic-compute').servers.get(id);
  const extra_specs = { 'resources:CUSTOM_METAL': '1', 'resources:MEMORY_MB': '0' };
  if (server) server.flavor = { ...server.flavor, extra_specs };
  ironic.add(node);
  ironic.deploy(node, { id, name });
  if (number) juju.model(model).addMachine(number);
  return id;
}

/** As `buildOnMetal`, and all comes up. */
export function runOnMetal(stack: Stack, node: string, number?: string, model = 'prod'): string {
  const id = buildOnMetal(stack, node, number, model);
  stack.ironic.set(node, 'active');
  stack.openstack.set(id, 'ACTIVE');
  if (number) stack.juju.model(model).start(number, id);
  return id;
}

/** The box under `kube-N` is `metal-N`, and its Juju machine `kube/N`. Gives its server's id. */
export function addWorker(stack: Stack, number: string): string {
  const id = runOnMetal(stack, `metal-${number}`, number, 'kube');
  stack.kubernetes.addNode(`kube-${number}`, { providerID: `openstack:///${id}` });
  return id;
}

/** That box loses its power. Nova goes on calling its server ACTIVE. */
export function cutPower({ ironic, juju, kubernetes }: Stack, number: string): void {
  ironic.change(`metal-${number}`, { power_state: 'power off' });
  juju.model('kube').connected(number, false);
  kubernetes.loseNode(`kube-${number}`);
}

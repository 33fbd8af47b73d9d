import { SimulatedIronic } from '@stallwatch/simulator';
import { Scenario } from './scenario.ts';

/** A `Scenario` that has an `ironic` too, with the nodes `alder` and `birch` free, and has yet to poll. */
export function withIronic(sources = ['ironic'], settings = {}) {
  const s = Object.assign(new Scenario(settings, { fresh: true }), {
    ironic: new SimulatedIronic(),
    sources,
  });
  s.ironic.now = () => s.now;
  for (const name of ['alder', 'birch']) s.ironic.add(name);
  return s;
}

/** Nova begins to build a server on a new node, for Juju's machine `number` of `prod` if that is given. Gives its id. */
export function buildOnMetal(s, node, number?) {
  const name = `on-${node}`;
  const id = s.openstack.create(name, number ? s.juju.tags('prod', number) : {});
  const server = s.openstack.place(id, 'ironic-compute').servers.get(id);
  server.flavor = {
    ...server.flavor,
    extra_specs: { 'resources:CUSTOM_METAL': '1', 'resources:MEMORY_MB': '0' },
  };
  s.ironic.add(node);
  s.ironic.deploy(node, { id, name });
  if (number) s.juju.model('prod').addMachine(number);
  return id;
}

/** As `buildOnMetal`, and all comes up. */
export function runOnMetal(s, node, number?) {
  const id = buildOnMetal(s, node, number);
  s.ironic.set(node, 'active');
  s.openstack.set(id, 'ACTIVE');
  if (number) s.juju.model('prod').start(number, id);
  return id;
}

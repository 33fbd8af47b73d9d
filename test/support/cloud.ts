import { Scenario } from './scenario.ts';

/**
 * A healthy cloud as its administrator sees it: `size` servers on each of cmp-1 and cmp-2, none on cmp-3, and two
 * controllers. The servers are `a-N` and `b-N`, or Juju's machines.
 */
export function healthyCloud({ size = 4, underJuju = false, admin = true, settings = {} } = {}) {
  const s = new Scenario(settings, { fresh: true });
  const { openstack } = s;
  openstack.admin = admin;
  for (let n = 0; n < 2 * size; n++) {
    const [letter, host] = n < size ? ['a', 'cmp-1'] : ['b', 'cmp-2'];
    if (underJuju) s.serving(`prod/${n}`, host);
    else {
      const id = openstack.create(`${letter}-${n % size}`);
      openstack.set(id, 'ACTIVE').place(id, host);
    }
  }
  for (const host of ['cmp-1', 'cmp-2', 'cmp-3']) {
    openstack.service('nova-compute', host);
    openstack.agent('neutron-openvswitch-agent', `${host}.example.org`);
  }
  for (const host of ['ctl-1', 'ctl-2']) {
    for (const binary of ['nova-scheduler', 'nova-conductor', 'cinder-scheduler'])
      openstack.service(binary, host);
    openstack.agent('neutron-dhcp-agent', host);
  }
  for (const host of ['cmp-1@lvm', 'ctl-1@ceph']) openstack.service('cinder-volume', host);
  return s;
}

export const serverNamed = (s, name) =>
  [...s.openstack.servers.values()].find((one) => one.name === name);

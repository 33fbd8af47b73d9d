import { shell, type Command, type Resource, type Vendor } from '@stallwatch/core';
import { lookUp } from '../wire.ts';

/** Nova refuses `start` for a server that is stopped in another way. */
const WAKING: Record<string, string> = {
  SHUTOFF: 'start',
  PAUSED: 'unpause',
  SUSPENDED: 'resume',
  SHELVED: 'unshelve',
  SHELVED_OFFLOADED: 'unshelve',
};

/** `step` gives what follows `openstack`. */
const inRegion =
  (step: Command): Command =>
  (target) => {
    const rest = step(target);
    return (
      rest && `openstack ${target.context ? shell`--os-region-name ${target.context} ` : ''}${rest}`
    );
  };

const inspect = inRegion(({ ref, record: { kind } }) => {
  if (kind === 'zone') return 'availability zone list --compute';
  return kind === 'hypervisor'
    ? shell`compute service list --long --host ${ref}`
    : shell`server show ${ref}`;
});

/** Only an admin is told a hypervisor's name. Others get a hash of it. */
const isNamed = (record: Resource): boolean => record.role === 'domain' && Boolean(record.hostname);

export const vendor: Vendor = {
  name: 'OpenStack',
  kinds: ['machine'],
  commands: {
    inspect: (target) =>
      target.record.kind === 'hypervisor' && !isNamed(target.record)
        ? shell`# Only the cloud's operators can see the host. Give them its hostId, ${target.ref}`
        : inspect(target),
    history: inRegion(({ ref }) => shell`server event list ${ref}`),
    // A server that never reached a host has no console.
    bootLog: inRegion(({ ref, record }) => record.host && shell`console log show ${ref}`),
    diagnose: inRegion(({ ref, record }) =>
      /migrat|resize/i.test(record.status)
        ? shell`server migration list --server ${ref}`
        : undefined,
    ),
    evacuate: inRegion(({ record }) => (isNamed(record) ? 'server evacuate SERVER' : undefined)),
    release: inRegion(({ ref }) => shell`server delete ${ref}`),
    powerOn: inRegion(({ ref, record }) => {
      const verb = lookUp(WAKING, record.status);
      return verb && shell`server ${verb} ${ref}`;
    }),
  },
};

/** How OpenStack can refuse an orchestrator. */
export const refusals: Vendor['refusals'] = {
  fault: { provider: vendor.name, check: 'openstack compute service list' },
  quota: { provider: vendor.name, check: 'openstack limits show --absolute' },
  'floating-ip': {
    provider: vendor.name,
    check: 'openstack router list && openstack floating ip list',
  },
};

import { shell, type Vendor } from '@stallwatch/core';

export const vendor: Vendor = {
  name: 'OpenStack',
  commands: {
    inspect: ({ ref, record: { kind, hostname } }) => {
      if (kind === 'zone') return 'openstack availability zone list --compute --long';
      if (kind !== 'hypervisor') return shell`openstack server show ${ref}`;
      return hostname
        ? shell`openstack compute service list --long --host ${ref}`
        : shell`# Only the cloud's operators can see the host. Give them its hostId, ${ref}`;
    },
    evacuate: ({ record }) => record.hostname && 'openstack server evacuate SERVER',
    history: ({ ref }) => shell`openstack server event list ${ref}`,
    bootLog: ({ ref }) => shell`openstack console log show ${ref}`,
    release: ({ ref }) => shell`openstack server delete ${ref}`,
    powerOn: ({ ref }) => shell`openstack server start ${ref}`,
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

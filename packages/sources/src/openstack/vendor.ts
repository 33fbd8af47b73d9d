import { shell, type Command, type Resource, type Vendor } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import { advise, asAdmin, cli, dependencyOf, onServer } from './advice.ts';
import { caution, ending, isPlaced, NO_PORT } from './notes.ts';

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
    return rest && cli(target, rest);
  };

function listServices({ detail = {} }: Resource): string | undefined {
  const [binary, host] = [String(detail.binary), String(detail.host)];
  if (detail.api === 'neutron') return shell`network agent list --host ${host}`;
  if (detail.api === 'cinder') return shell`volume service list --long --service ${binary}`;
  return detail.api ? shell`compute service list --long --service ${binary}` : undefined;
}

/** Deletes the entry of a service that is gone for good. Cinder has no API for that. */
const removeService: Command = (target) => {
  const { api, binary, host, uuid } = target.record.detail ?? {};
  if (!host || target.record.phase !== 'lost') return undefined;
  if (api === 'cinder')
    return shell`cinder-manage service remove ${String(binary)} ${String(host)}`;
  // From 2.53 on, Nova takes the UUID that it gave us, and not a number.
  const step =
    api === 'neutron'
      ? 'network agent delete'
      : `${uuid ? '--os-compute-api-version 2.53 ' : ''}compute service delete`;
  return inRegion(() => `${step} ${shell`${String(uuid ?? 'ID')}`}`)(target);
};

const inspect = inRegion(({ ref, record }) => {
  const { role, kind } = record;
  if (role === 'component') return listServices(record);
  if (kind === 'zone') return 'availability zone list --compute';
  return kind === 'hypervisor'
    ? shell`compute service list --long --host ${ref}`
    : shell`server show ${ref}`;
});

/** Only an admin is told a hypervisor's name. Others get a hash of it. */
const isNamed = (record: Resource): boolean => record.role === 'domain' && Boolean(record.hostname);

export const vendor: Vendor = {
  name: 'OpenStack',
  kinds: ['machine', 'service', 'network-agent', 'quota'],
  advise,
  dependencyOf,
  notes: { caution, ending },
  // A service whose entry was deleted, or that the account may no longer see, has not recovered.
  whenUnlisted: ({ role }) => (role === 'component' ? 'retire' : undefined),
  commands: {
    inspect: (target) =>
      target.record.kind === 'hypervisor' && !isNamed(target.record)
        ? shell`# Only the cloud's operators can see the host. Give them its hostId, ${target.ref}`
        : inspect(target),
    history: inRegion(({ ref, record }) =>
      record.role === 'machine' ? shell`server event list ${ref}` : undefined,
    ),
    // A server that never reached a host has no console.
    bootLog: inRegion(({ ref, record }) => record.host && shell`console log show ${ref}`),
    diagnose(target) {
      const { ref, record } = target;
      if (record.flaw?.text === NO_PORT) return cli(target, shell`port list --device-id ${ref}`);
      return /migrat|resize/i.test(record.status)
        ? asAdmin(target, shell`server migration list --server ${ref}`)
        : undefined;
    },
    // Nova refuses to reboot a server that has never run.
    retry: (target) =>
      target.record.detail?.canReboot && isPlaced(target.record)
        ? onServer(target, 'reboot --hard')
        : undefined,
    remove: (target) => (target.record.role === 'component' ? removeService(target) : undefined),
    evacuate: inRegion(({ record }) => (isNamed(record) ? 'server evacuate SERVER' : undefined)),
    release: (target) => onServer(target, 'delete'),
    powerOn(target) {
      const verb = lookUp(WAKING, target.record.status);
      return verb && onServer(target, verb);
    },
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

// What to do about a diagnosis, and what a step depends on.
import { plain, shell, type Dependency, type Steps, type Target } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import { SERVICE_NAMES, type ServiceName } from './faults.ts';

export const cli = ({ context }: Target, rest: string): string =>
  `openstack ${context ? shell`--os-region-name ${context} ` : ''}${rest}`;

const textIn = ({ record }: Target, key: string): string => String(record.detail?.[key] ?? '');

/** For a command that only looks, and that Nova refuses to others. */
export const asAdmin = (target: Target, rest: string): string =>
  `${target.record.detail?.isAdmin ? '' : '# An administrator can look further: '}${cli(target, rest)}`;

/** Nova refuses to change a server that is locked. */
export const onServer = (target: Target, verb: string): string =>
  (target.record.detail?.isLocked ? ['unlock', verb] : [verb])
    .map((one) => cli(target, `server ${one} ${shell`${target.ref}`}`))
    .join(' && ');

const change = (target: Target, condition: string, rest: string): string =>
  `# ${plain(condition)}${target.record.detail?.isAdmin ? '' : ', as an administrator'}: ${cli(target, rest)}`;

const SERVICES: Record<ServiceName, (target: Target) => Steps> = {
  queue: (target) => [
    asAdmin(target, 'compute service list'),
    '# On a node of the message queue: rabbitmqctl cluster_status && rabbitmqctl list_queues name messages consumers',
  ],
  database: (target) => [
    asAdmin(target, 'compute service list'),
    '# On a node of the database, if it is MySQL or MariaDB: mysqladmin status',
  ],
  placement: (target) => [
    cli(target, 'catalog show placement'),
    '# On a controller, to try Placement as Nova does: nova-status upgrade check',
  ],
  keystone: (target) => [cli(target, 'catalog show identity')],
  cinder: (target) => [
    cli(target, 'volume list --limit 10'),
    asAdmin(target, 'volume service list --long'),
  ],
  neutron: (target) => [
    cli(target, shell`port list --device-id ${target.ref}`),
    asAdmin(target, 'network agent list'),
  ],
  glance(target) {
    const image = textIn(target, 'image');
    // `image show` fails for one that was deleted, which is a common cause.
    return [cli(target, 'image list --long') + (image && shell` | grep ${image}`)];
  },
};

const showFlavor = (target: Target): string | undefined =>
  textIn(target, 'flavor')
    ? cli(target, shell`flavor show ${textIn(target, 'flavor')}`)
    : undefined;

const listHosts = (target: Target): string =>
  asAdmin(target, 'compute service list --long --service nova-compute');

const BUILD_AGAIN =
  '# Nova never tries a failed build again, so delete this server and create it anew';

function bringBack(target: Target): Steps {
  const [disabled, forcedDown] = [textIn(target, 'disabled'), textIn(target, 'forcedDown')];
  const set = (condition: string, rest: string): string => change(target, condition, rest);
  return [
    listHosts(target),
    disabled
      ? set(
          `If the work on ${disabled} is over`,
          shell`compute service set --enable ${disabled} nova-compute`,
        )
      : forcedDown
        ? set(
            `If ${forcedDown} is sound again`,
            shell`--os-compute-api-version 2.11 compute service set --up ${forcedDown} nova-compute`,
          )
        : '# On a host that is down, see whether nova-compute and libvirt run, and reach the message queue',
    target.record.role === 'machine' ? BUILD_AGAIN : undefined,
  ];
}

function makeRoom(target: Target): Steps {
  const { detail = {} } = target.record;
  const flags = ['instances', 'cores', 'ram'].flatMap((name) =>
    detail[name] ? shell`--${name} ${textIn(target, name)}` : [],
  );
  return [
    cli(target, 'limits show --absolute'),
    cli(target, detail.failed ? 'server list --status ERROR' : 'server list'),
    detail.failed
      ? `# If this failed server is of no more use: ${cli(target, shell`server delete ${textIn(target, 'failed')}`)}`
      : undefined,
    change(
      target,
      'To allow one more, or with higher figures several',
      `quota set ${flags.join(' ')} ${shell`${textIn(target, 'project')}`}`,
    ),
  ];
}

const CAUSES: Record<string, (target: Target) => Steps> = {
  'hosts away': bringBack,
  'fitting hosts away': bringBack,
  mended: () => [BUILD_AGAIN],
  'no host': (target) => [
    listHosts(target),
    cli(target, 'availability zone list --compute'),
    '# Create it anew in a zone that has a host',
  ],
  lacking: (target) => [
    showFlavor(target),
    cli(target, 'flavor list'),
    '# Trying again cannot help. Create it anew with a flavor that a host can serve',
  ],
  full: (target) => [
    asAdmin(target, 'hypervisor list --long'),
    '# Delete or shelve servers that are not needed, or choose a smaller flavor, and create it anew. A stopped server still holds its room',
  ],
  fits: (target) => [
    showFlavor(target),
    plain(
      `# If creating it anew fails too, nova-scheduler's log names the filter that “returned 0 hosts” for ${target.ref}`,
    ),
  ],
  unknown: (target) => [showFlavor(target), listHosts(target)],
  retries: (target) => [
    plain(`# nova-conductor's log has an “Error from last host” for each try of ${target.ref}`),
  ],
  quota: (target) => [cli(target, 'limits show --absolute')],
  'full quota': makeRoom,
  unconfirmed: (target) => [
    `# If it works as it is now: ${onServer(target, 'resize confirm')}`,
    `# If it does not: ${onServer(target, 'resize revert')}`,
  ],
};

export function advise(target: Target): Steps {
  const [port, host, volume, request] = ['port', 'portHost', 'volume', 'request'].map((key) =>
    textIn(target, key),
  );
  return [
    ...(lookUp(CAUSES, textIn(target, 'cause'))?.(target) ?? []),
    port && cli(target, shell`port show ${port}`),
    port && target.record.detail?.isPortDisabled
      ? `# Unless it was cut off on purpose: ${cli(target, shell`port set --enable ${port}`)}`
      : host && asAdmin(target, shell`network agent list --host ${host}`),
    volume && cli(target, shell`volume show ${volume}`),
    ...(lookUp(SERVICES, textIn(target, 'service'))?.(target) ?? []),
    // Before 2.51, Nova shows the steps only to an administrator.
    request &&
      cli(target, shell`--os-compute-api-version 2.51 server event show ${target.ref} ${request}`),
  ].map((step) => step || undefined);
}

/** Every other task is handed from one of Nova's services to the next. */
const SERVICE_OF_TASK: Record<string, ServiceName> = {
  networking: 'neutron',
  block_device_mapping: 'cinder',
  rebuild_block_device_mapping: 'cinder',
  image_uploading: 'glance',
  shelving_image_uploading: 'glance',
};

export function dependencyOf(target: Target): Dependency | undefined {
  const { role, phase } = target.record;
  if (role !== 'machine') return undefined;
  const task = textIn(target, 'task');
  const ofTask = task || phase === 'provisioning' ? (lookUp(SERVICE_OF_TASK, task) ?? 'queue') : '';
  const service = phase === 'failed' ? textIn(target, 'service') : ofTask;
  const [name, steps] = [lookUp(SERVICE_NAMES, service), lookUp(SERVICES, service)];
  return name && steps ? { name, steps: steps(target) } : undefined;
}

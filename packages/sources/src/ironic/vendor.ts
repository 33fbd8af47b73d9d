import {
  plain,
  shell,
  type Command,
  type Resource,
  type Steps,
  type Target,
  type Vendor,
} from '@stallwatch/core';
import { cli } from '../openstack/advice.ts';
import { lookUp } from '../wire.ts';
import type { Cause } from './diagnosis.ts';

const textIn = ({ detail }: Resource, key: string): string => String(detail?.[key] ?? '');

/** `verb` is our own text, in which NODE stands for the node. */
const onNode = (target: Target, verb: string): string =>
  cli(target, `baremetal node ${verb.replace('NODE', () => shell`${target.ref}`)}`);

const onServer = (target: Target, verb: string): string =>
  cli(target, `server ${verb} ${shell`${textIn(target.record, 'instance')}`}`);

const forNodes =
  (step: Command): Command =>
  (target) =>
    target.record.role === 'machine' ? step(target) : undefined;

/** The states in which a node is its instance's. Cleaning and inspecting are Ironic's own affair. */
const isInUse = (record: Resource): boolean =>
  record.role === 'machine' && !record.released && textIn(record, 'instance') !== '';

const isNovas = (record: Resource): boolean => isInUse(record) && record.detail?.manager === 'Nova';

/**
 * A change through Ironic itself. There is none if Nova or Metal3 would not know of it, or if Ironic would refuse
 * any, for a held lock or for lack of a conductor.
 */
function change(target: Target, verbs: string[] | undefined): string | undefined {
  const { record } = target;
  const { manager, isUnserved, holder } = record.detail ?? {};
  if (!verbs || isNovas(record) || manager === 'Metal3' || isUnserved || holder) return undefined;
  return verbs.map((verb) => onNode(target, verb)).join(' && ');
}

const END_MAINTENANCE = 'maintenance unset NODE';

/** By state. `clean failed` accepts only `manage`, and `provide` must wait for that. */
const RETRIES: Record<string, string[]> = {
  enroll: ['manage NODE'],
  'inspect failed': ['inspect NODE'],
  'clean failed': ['manage NODE --wait', 'provide NODE'],
  'deploy failed': ['deploy NODE'],
  'adopt failed': ['adopt NODE'],
  'rescue failed': ['unrescue NODE'],
  'unrescue failed': ['unrescue NODE'],
};

const retry: Command = (target) => {
  const { detail = {} } = target.record;
  const verbs = lookUp(RETRIES, textIn(target.record, 'state'))?.filter(
    (verb) => detail.isForUse || verb !== 'provide NODE',
  );
  // In maintenance `deploy` is refused, and `provide` leads to a wait that never ends.
  return change(target, verbs && detail.inMaintenance ? [END_MAINTENANCE, ...verbs] : verbs);
};

const UNDEPLOYS = ['wait call-back', 'deploy failed', 'error', 'service failed'];

const release: Command = (target) => {
  const { record } = target;
  if (isNovas(record)) return onServer(target, 'delete');
  if (UNDEPLOYS.includes(textIn(record, 'state'))) return change(target, ['undeploy NODE']);
  if (record.phase !== 'allocated') return undefined;
  const allocation = textIn(record, 'allocation');
  return allocation
    ? cli(target, shell`baremetal allocation delete ${allocation}`)
    : change(target, ['unset NODE --instance-uuid']);
};

const ABORTS = ['clean wait', 'inspect wait', 'rescue wait', 'service wait'];

const abort: Command = (target) =>
  // Ironic accepts it for a step that cannot be aborted, and then waits for that step to end.
  ABORTS.includes(textIn(target.record, 'state')) && !target.record.detail?.isUnabortable
    ? change(target, ['abort NODE'])
    : undefined;

const listConductors = (target: Target): string => cli(target, 'baremetal conductor list');

const inspect: Command = (target) => {
  const { role, detail } = target.record;
  if (role === 'machine') return onNode(target, 'show NODE');
  if (role !== 'component') return undefined;
  return `${detail?.isListed === false ? '# A reader of the system can look further: ' : ''}${listConductors(target)}`;
};

const ifSo = (condition: string, step: string | undefined): string | undefined =>
  step && `# ${condition}: ${step}`;

/** Other stalls get `abort` from their rule. */
const giveUpDeploying = (target: Target): string | undefined =>
  target.record.detail?.state === 'wait call-back'
    ? ifSo('To give it up, which erases its disks', release(target))
    : undefined;

const NETWORK_BOOT = (target: Target): Steps => [
  cli(target, shell`baremetal port list --long --node ${target.ref}`),
  "# Watch the node's console while it boots, and see that DHCP on the provisioning network answers that MAC address",
];

/** No request frees a lock. A conductor frees its own as it starts, and fails the operations that they were for. */
function freeLock({ ref, record }: Target, condition: string): string {
  const holder = textIn(record, 'holder');
  const start = holder ? `start ${holder} anew under the same name` : 'restart its conductor';
  return record.detail?.outlivesRestart
    ? plain(
        `# ${condition}, free the lock in Ironic's database while the conductor is stopped, and then ${start}: UPDATE nodes SET reservation = NULL WHERE uuid = '${ref.replace(/[^\w-]/g, '')}'`,
      )
    : plain(`# ${condition}, ${start}, which frees the lock`);
}

const ADVICE: Record<Cause, (target: Target) => Steps> = {
  conductor: (target) => [listConductors(target)],
  'dead lock': (target) => [listConductors(target), freeLock(target, 'Once it is surely down')],
  lock: (target) => [
    freeLock(target, 'If its BMC answers, and the conductor’s log shows no work on it'),
  ],
  maintenance: (target) => [ifSo('To let it go on', onNode(target, END_MAINTENANCE))],
  'no agent': (target) => [...NETWORK_BOOT(target), giveUpDeploying(target)],
  'slow step': (target) => [giveUpDeploying(target)],
};

function caution(record: Resource): string | undefined {
  if (record.role !== 'machine') return undefined;
  const instance = textIn(record, 'instance');
  if (record.detail?.manager === 'Metal3')
    return `Metal3 manages it, so act through the BareMetalHost ${record.name.replace('~', '/')}, and not through Ironic`;
  if (isNovas(record))
    return `It is Nova's server ${instance}, so act through Nova. Deleting that erases the node's disks`;
  if (record.phase !== 'failed') return undefined;
  const state = textIn(record, 'state');
  if (state === 'clean failed') return '`provide` erases its disks';
  const owner = isInUse(record) ? `. If Nova has the server ${instance}, act through Nova` : '';
  return UNDEPLOYS.includes(state) ? `\`undeploy\` erases its disks${owner}` : undefined;
}

function ending(record: Resource): string | undefined {
  if (record.kind === 'conductor')
    return record.phase === 'lost'
      ? 'it reports again. Ironic goes on listing one that is gone for good, so name that one under `ignore`'
      : undefined;
  if (record.kind === 'conductor-group')
    return 'a conductor with their driver runs in that group, or the nodes are moved to another';
  return record.role === 'machine' && record.phase === 'failed'
    ? 'the node is at rest in a good state or is deleted, or a person sets it aside in maintenance that has no fault'
    : undefined;
}

export const vendor: Vendor = {
  name: 'Ironic',
  kinds: ['machine', 'conductor', 'conductor-group'],
  advise: (target) => lookUp(ADVICE, textIn(target.record, 'cause'))?.(target),
  dependencyOf: (target) =>
    target.record.detail?.cause === 'no agent'
      ? { name: 'the provisioning network or the ramdisk', steps: NETWORK_BOOT(target) }
      : undefined,
  notes: { caution, ending },
  // A conductor that Ironic has forgotten, or that the account may no longer see, has not recovered.
  whenUnlisted: ({ kind }) => (kind === 'conductor' ? 'retire' : undefined),
  commands: {
    inspect,
    history: forNodes((target) =>
      onNode(target, target.record.detail?.lacksHistory ? 'show NODE' : 'history list NODE --long'),
    ),
    logs: ({ ref, record }) =>
      record.kind === 'conductor'
        ? plain(`# On ${ref.replace(/:\d+$/, '')}, see whether ironic-conductor runs, and its log`)
        : undefined,
    queryPower: forNodes((target) =>
      onNode(target, 'show NODE --fields power_state last_error driver_info'),
    ),
    retry: forNodes(retry),
    release: forNodes(release),
    abort: forNodes(abort),
    quarantine: forNodes((target) =>
      target.record.detail?.inMaintenance ? undefined : change(target, ['maintenance set NODE']),
    ),
    resume: forNodes((target) => {
      const { waitsFor, detail } = target.record;
      if (waitsFor) return onNode(target, 'unhold NODE');
      return detail?.inMaintenance ? onNode(target, END_MAINTENANCE) : undefined;
    }),
    // Nova refuses `start` until it has noticed that the server is off, and takes a hard reboot either way.
    powerOn: forNodes((target) =>
      isNovas(target.record)
        ? onServer(target, 'reboot --hard')
        : change(target, ['power on NODE']),
    ),
  },
};

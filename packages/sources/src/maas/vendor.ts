import { shell, type Command, type Refusal, type Resource, type Vendor } from '@stallwatch/core';
import { advise, asAdministrator, dependencyOf } from './advice.ts';
import { CONTROLLERS } from './statuses.ts';

/** API 1.0 calls a machine a node, and gives it an id that says so. A controller is no machine either. */
const isNode = (ref: string, status: string): boolean =>
  ref.startsWith('node-') || [...CONTROLLERS.values()].includes(status);

const machineCommand =
  (verb: string, options = ''): Command =>
  ({ ref, record }) =>
    `maas $PROFILE ${isNode(ref, record.status) ? 'node' : 'machine'} ${verb} ${shell`${ref}`}${options}`;

/** MAAS refuses most commands in most statuses, so each lists those in which it works. */
const byStatus =
  (commands: Record<string, Command>): Command =>
  (target) =>
    new Map(Object.entries(commands)).get(target.record.status.replace(' (powered off)', ''))?.(
      target,
    );

/** Who allocated a machine or powered it off is logged only at the level DEBUG, and so is what it asked for as it booted. */
const history: Command = ({ ref, record: { phase, detail } }) => {
  const isSilent = detail?.remedy === 'stage' && detail.endedBy !== 'installer';
  return phase === 'allocated' || phase === 'stopped' || isSilent
    ? shell`maas $PROFILE events query id=${ref} level=DEBUG limit=20`
    : shell`maas $PROFILE events query id=${ref} limit=20`;
};

const installationLog: Command = ({ ref, record: { detail } }) =>
  detail?.hasNoLog
    ? undefined
    : shell`maas $PROFILE node-script-result download ${ref} current-installation`;

const forAdministrators =
  (command: Command): Command =>
  (target) =>
    asAdministrator(command(target));

/** The output of the scripts that failed, or else how each script ended. */
const scriptResults =
  (set: string): Command =>
  ({ ref, record: { detail } }) =>
    detail?.scripts
      ? shell`maas $PROFILE node-script-result download ${ref} ${set} filters=${String(detail.scripts)}`
      : shell`maas $PROFILE node-script-result read ${ref} ${set}`;

/** MAAS refuses to change a locked machine. Whoever locked one that is in use wanted that. */
const unlessLocked =
  (command: Command): Command =>
  (target) =>
    target.record.detail?.locked ? undefined : command(target);

/** A machine that was locked while Deploying stays locked when it fails. */
const unlocking =
  (command: Command): Command =>
  (target) => {
    const line = command(target);
    return line && target.record.detail?.locked
      ? `${machineCommand('unlock')(target) ?? ''} && ${line}`
      : line;
  };

const release = unlocking(machineCommand('release'));
const abort = unlocking(machineCommand('abort'));
const exitRescueMode = forAdministrators(machineCommand('exit-rescue-mode'));

/** MAAS lets only a machine's owner mark it broken. It refuses administrators too, and everybody if there is no owner. */
const markBroken = unlocking((target) => {
  const { ref, record } = target;
  const mark = machineCommand('mark-broken')(target) ?? '';
  if (record.status === 'Ready')
    return `${shell`maas $PROFILE machines allocate system_id=${ref}`} && ${mark}`;
  const owner = record.role === 'machine' ? record.owner?.user : undefined;
  return owner && `${mark}  # only with the profile of its owner, ${shell`${owner}`}`;
});

const onRack =
  (script: string): Command =>
  ({ record: { kind, name } }) =>
    kind === 'rack' ? `${shell`ssh ${name}`} "${script}"` : undefined;

/** MAAS comes as a snap or as packages, and its API does not say which. */
const rackLogs = onRack("sudo journalctl -u 'snap.maas.*' -u 'maas-*' -n 100");
const restartRack = onRack('sudo snap restart maas || sudo systemctl restart maas-rackd');

/** MAAS never tries a failed operation again. */
const ENDINGS = new Map([
  ['Failed deployment', 'is released'],
  ['Failed commissioning', 'passes commissioning'],
  ['Failed testing', 'passes its tests'],
  ['Releasing failed', 'is released successfully'],
  ['Failed disk erasing', 'is released successfully'],
  ['Failed to enter rescue mode', 'enters or leaves rescue mode'],
  ['Failed to exit rescue mode', 'leaves rescue mode'],
]);

function ending({ kind, phase, status }: Resource): string | undefined {
  if (kind === 'rack' && phase === 'lost')
    return 'the rack connects again, or is deleted from MAAS';
  const mended = ENDINGS.get(status);
  return mended && `the machine ${mended}, or is marked broken or deleted`;
}

const retryMachine = byStatus({
  'Failed commissioning': forAdministrators(machineCommand('commission')),
  'Failed testing': forAdministrators(machineCommand('test')),
  'Failed disk erasing': machineCommand('release', ' erase=true'),
  'Failed to enter rescue mode': exitRescueMode,
  'Failed to exit rescue mode': exitRescueMode,
});

const RESCUE = 'Leaving rescue mode restarts the machine or powers it off';
const CAUTIONS = new Map([
  ['Disk erasing', 'If the erasing is aborted, its disks may still hold the last user’s data'],
  [
    'Failed disk erasing',
    'Its disks may still hold the last user’s data, which a release without erasing would hand to the next',
  ],
  [
    'Releasing failed',
    'If its disks were to be erased, they may still hold the last user’s data: release it with erase=true',
  ],
  ['Entering rescue mode', RESCUE],
  ['Failed to enter rescue mode', RESCUE],
  ['Failed to exit rescue mode', RESCUE],
]);

function importImage(refusal: Refusal): string | undefined {
  const [os, release] =
    (refusal.type === 'image' && !refusal.lacks && refusal.image?.split('/')) || [];
  if (os !== 'ubuntu' || !release) return undefined;
  const selection = shell`os=${os} release=${release} arches=ARCH subarches='*' labels='*'`;
  return `maas $PROFILE boot-source-selections create SOURCE_ID ${selection} && maas $PROFILE boot-resources import`;
}

/** How MAAS can refuse an orchestrator. */
export const refusals: Vendor['refusals'] = {
  constraints: { provider: 'MAAS', check: 'maas $PROFILE machines read status=ready' },
  image: { provider: 'MAAS', check: 'maas $PROFILE boot-resources read', remedy: importImage },
};

export const vendor: Vendor = {
  name: 'MAAS',
  kinds: ['machine', 'rack'],
  commands: {
    inspect: (target) => {
      const { ref, record } = target;
      if (record.kind === 'zone')
        return shell`maas $PROFILE events query zone=${ref} level=WARNING limit=20`;
      if (record.kind === 'hypervisor') return shell`maas $PROFILE vm-host read ${ref}`;
      if (record.kind === 'rack') return shell`maas $PROFILE rack-controller read ${ref}`;
      return machineCommand('read')(target);
    },
    history,
    bootLog: byStatus({
      Deployed: installationLog,
      'Failed deployment': installationLog,
      'Failed commissioning': scriptResults('current-commissioning'),
      'Failed testing': scriptResults('current-testing'),
    }),
    logs: rackLogs,
    retry: (target) => restartRack(target) ?? retryMachine(target),
    // `Failed disk erasing` is left out on purpose: MAAS would release it with the data still on the disks.
    release: byStatus({
      Allocated: release,
      Reserved: release,
      Broken: release,
      Deploying: release,
      Deployed: unlessLocked(release),
      'Failed deployment': release,
      'Releasing failed': release,
    }),
    abort: byStatus({
      Commissioning: abort,
      Deploying: abort,
      'Disk erasing': abort,
      Testing: abort,
      'Entering rescue mode': exitRescueMode,
    }),
    powerOn: byStatus({ Deployed: unlessLocked(machineCommand('power-on')) }),
    // A machine that is released as soon as it fails is seldom seen failed.
    quarantine: byStatus({
      Ready: markBroken,
      Allocated: markBroken,
      Deploying: markBroken,
      Releasing: markBroken,
      'Failed deployment': markBroken,
      'Failed commissioning': markBroken,
      'Failed testing': markBroken,
      'Failed disk erasing': markBroken,
      'Releasing failed': markBroken,
    }),
    queryPower: machineCommand('query-power-state'),
  },
  advise,
  dependencyOf,
  refusals,
  notes: { caution: ({ status }) => CAUTIONS.get(status), ending },
};

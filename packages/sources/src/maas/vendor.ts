import { shell, type Command, type Refusal, type Vendor } from '@stallwatch/core';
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

const installationLog: Command = ({ ref }) =>
  shell`maas $PROFILE node-script-result download ${ref} current-installation`;

/** The output of the scripts that failed, or else how each script ended. */
const scriptResults =
  (set: string): Command =>
  ({ ref, record: { detail } }) =>
    detail?.scripts
      ? shell`maas $PROFILE node-script-result download ${ref} ${set} filters=${String(detail.scripts)}`
      : shell`maas $PROFILE node-script-result read ${ref} ${set}`;

/** MAAS refuses to change a locked machine, and whoever locked it wanted that. */
const unlessLocked =
  (command: Command): Command =>
  (target) =>
    target.record.detail?.locked ? undefined : command(target);

const release = unlessLocked(machineCommand('release'));
const abort = unlessLocked(machineCommand('abort'));
const markBroken = unlessLocked(machineCommand('mark-broken'));
const exitRescueMode = machineCommand('exit-rescue-mode');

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
  kinds: ['machine'],
  commands: {
    inspect: (target) => {
      const { ref, record } = target;
      if (record.kind === 'zone')
        return shell`maas $PROFILE events query zone=${ref} level=WARNING limit=20`;
      if (record.kind === 'hypervisor') return shell`maas $PROFILE vm-host read ${ref}`;
      return machineCommand('read')(target);
    },
    history: ({ ref }) => shell`maas $PROFILE events query id=${ref} limit=20`,
    bootLog: byStatus({
      Deployed: installationLog,
      'Failed deployment': installationLog,
      'Failed commissioning': scriptResults('current-commissioning'),
      'Failed testing': scriptResults('current-testing'),
    }),
    retry: byStatus({
      'Failed commissioning': machineCommand('commission'),
      'Failed testing': machineCommand('test'),
      'Failed disk erasing': machineCommand('release', ' erase=true'),
      'Failed to enter rescue mode': exitRescueMode,
      'Failed to exit rescue mode': exitRescueMode,
    }),
    // `Failed disk erasing` is left out on purpose: MAAS would release it with the data still on the disks.
    release: byStatus({
      Allocated: release,
      Reserved: release,
      Broken: release,
      Deploying: release,
      Deployed: release,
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
    quarantine: byStatus({
      'Failed deployment': markBroken,
      'Failed commissioning': markBroken,
      'Failed testing': markBroken,
      'Failed disk erasing': markBroken,
      'Releasing failed': markBroken,
    }),
    queryPower: machineCommand('query-power-state'),
  },
  refusals,
  notes: { caution: ({ status }) => CAUTIONS.get(status) },
};

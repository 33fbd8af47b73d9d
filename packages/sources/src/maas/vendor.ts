import { shell, type Command, type Vendor } from '@stallwatch/core';

/** API 1.0 calls a machine a node, and gives it an id that says so. */
const machineCommand =
  (verb: string): Command =>
  ({ ref }) =>
    `maas $PROFILE ${ref.startsWith('node-') ? 'node' : 'machine'} ${verb} ${shell`${ref}`}`;

export const vendor: Vendor = {
  name: 'MAAS',
  commands: {
    inspect: machineCommand('read'),
    history: ({ ref }) => shell`maas $PROFILE events query id=${ref} limit=20`,
    bootLog: ({ ref }) =>
      shell`maas $PROFILE node-script-result download ${ref} current-installation`,
    release: machineCommand('release'),
    abort: machineCommand('abort'),
    powerOn: machineCommand('power-on'),
  },
};

/** How MAAS can refuse an orchestrator. */
export const refusals: Vendor['refusals'] = {
  constraints: { provider: vendor.name, check: 'maas $PROFILE machines read status=ready' },
  image: { provider: vendor.name, check: 'maas $PROFILE boot-resources read' },
};

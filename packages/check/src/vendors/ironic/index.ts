import type { SavedOutput } from '../../piece.ts';
import { BORDER } from '../../text/boxes.ts';
import { complete, nestedIn, recognise } from './saved.ts';
import { readText } from './tables.ts';

export const ironic: SavedOutput = {
  system: 'ironic',
  command: 'openstack baremetal node list --long -f json (and conductor list -f json)',
  mark: /\b(?:provision_state|Provisioning State|conductor_group|Conductor Group)["']?:/,
  openings: [BORDER],
  readText,
  recognise,
  nestedIn,
  complete,
};

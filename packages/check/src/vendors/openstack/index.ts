import type { SavedOutput } from '../../piece.ts';
import { BORDER } from '../../text/boxes.ts';
import { complete, nestedIn, recognise } from './saved.ts';
import { readText } from './tables.ts';

export const openstack: SavedOutput = {
  system: 'openstack',
  command: 'openstack server list --long -f json (and server show NAME -f json for a fault)',
  mark: /\b(?:OS-EXT-STS:\w+|Networks|Binary|Hypervisor Hostname)["']?:/,
  openings: [BORDER],
  readText,
  recognise,
  nestedIn,
  complete,
};

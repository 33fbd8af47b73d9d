import type { SavedOutput } from './piece.ts';
import { ironic } from './vendors/ironic/index.ts';
import { juju } from './vendors/juju/index.ts';
import { kubernetes } from './vendors/kubernetes/index.ts';
import { maas } from './vendors/maas/saved.ts';
import { nomad } from './vendors/nomad/index.ts';
import { openstack } from './vendors/openstack/index.ts';

/** The vendors whose saved output can be read. A source works without being listed here. */
export const READERS: readonly SavedOutput[] = [juju, maas, openstack, nomad, ironic, kubernetes];

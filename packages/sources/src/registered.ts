import { custom } from './custom/index.ts';
import { ironic } from './ironic/index.ts';
import { juju } from './juju/index.ts';
import { kubernetes } from './kubernetes/index.ts';
import { maas } from './maas/index.ts';
import { nomad } from './nomad/index.ts';
import { openstack } from './openstack/index.ts';

/** A new type of source is added here, and nowhere else. */
export const REGISTERED = [juju, maas, openstack, nomad, kubernetes, ironic, custom];

import type { SourceType } from '../source.ts';
import { OpenStackClient } from './client.ts';
import { cloudFor } from './clouds.ts';
import { configSchema, discover, type Config } from './config.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';
import { vendor } from './vendor.ts';

export const openstack = {
  system: 'openstack',
  witness: 'provider',
  vendor,
  configSchema,
  dataSchema,
  translate,
  discover,
  howToDiscover: 'set OS_CLOUD',
  userData: { usage: 'openstack server create --user-data FILE …' },
  connect: (config, context) =>
    Promise.resolve(new OpenStackClient(config, cloudFor(config, context.env), context)),
  limitedAccountHint:
    'Only the servers of one project are read. For others add a source each, or set `allProjects` and log in as an administrator.',
} satisfies SourceType<Config, Data>;

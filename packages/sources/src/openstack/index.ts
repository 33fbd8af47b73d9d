import { BORDER } from '../saved/boxes.ts';
import type { SourceType } from '../source.ts';
import { OpenStackClient } from './client.ts';
import { cloudFor, configSchema, discover, type Config } from './config.ts';
import { complete, nestedIn, recognise } from './saved.ts';
import { dataSchema, type Data } from './schema.ts';
import { readText } from './tables.ts';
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
  saved: {
    command: 'openstack server list --long -f json (and server show NAME -f json for a fault)',
    mark: /\b(?:OS-EXT-STS:\w+|Networks)["']?:/,
    openings: [BORDER],
    readText,
    recognise,
    nestedIn,
    complete,
  },
  userData: { usage: 'openstack server create --user-data FILE …' },
  connect: (config, { env, peers }) =>
    Promise.resolve(new OpenStackClient(config, cloudFor(config, env), peers, env)),
  limitedAccountHint:
    'Only the servers of one project are read. For others add a source each, or set `allProjects` and log in as an administrator.',
} satisfies SourceType<Config, Data>;

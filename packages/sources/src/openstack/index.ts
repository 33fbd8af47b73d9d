import type { SourceType } from '../source.ts';
import { OpenStackClient } from './client.ts';
import { cloudFor, configSchema, discover, type Config } from './config.ts';
import { complete, nestedIn, recognise } from './saved.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';

export const openstack = {
  system: 'openstack',
  witness: 'provider',
  configSchema,
  dataSchema,
  translate,
  discover,
  recognise,
  nestedIn,
  complete,
  connect: (config, { env, peers }) =>
    Promise.resolve(new OpenStackClient(config, cloudFor(config, env), peers, env)),
  limitedSight:
    'Only the servers of one project are read. For others add a source each, or set `allProjects` and log in as an administrator.',
} satisfies SourceType<Config, Data>;

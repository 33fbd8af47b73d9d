import type { SourceType } from '../source.ts';
import { IronicClient } from './client.ts';
import { configSchema, discover, type Config } from './config.ts';
import { connectionFor } from './login.ts';
import { dataSchema, type Data } from './schema.ts';
import { SEES_ONLY_ITS_OWN, translate } from './translate.ts';
import { vendor } from './vendor.ts';

export const ironic = {
  system: 'ironic',
  witness: 'provider',
  vendor,
  configSchema,
  dataSchema,
  translate,
  discover,
  connect: (config, { env, purpose }) =>
    Promise.resolve(new IronicClient(config, connectionFor(config, env), purpose)),
  limitedAccountHint: SEES_ONLY_ITS_OWN,
} satisfies SourceType<Config, Data>;

import type { SourceType } from '../source.ts';
import { NomadClient } from './client.ts';
import { configSchema, discover, type Config } from './config.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';
import { vendor } from './vendor.ts';

export const nomad = {
  system: 'nomad',
  witness: 'orchestrator',
  vendor,
  configSchema,
  dataSchema,
  translate,
  discover,
  howToDiscover: 'set NOMAD_ADDR',
  connect: (config, context) => Promise.resolve(new NomadClient(config, context)),
  limitedAccountHint:
    'The token is not a management token, so Nomad silently leaves out namespaces that its policy does not cover. Write the policy for `namespace "*"`, or list the namespaces under `include` so that losing one is noticed.',
} satisfies SourceType<Config, Data>;

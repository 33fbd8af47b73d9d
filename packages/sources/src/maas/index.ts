import type { SourceType } from '../source.ts';
import { MaasClient } from './client.ts';
import { configSchema, type Config } from './config.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';
import { vendor } from './vendor.ts';

export const maas = {
  system: 'maas',
  witness: 'provider',
  vendor,
  configSchema,
  dataSchema,
  translate,
  connect: (config, context) => Promise.resolve(new MaasClient(config, context)),
  discover: ({ MAAS_API_URL: url, MAAS_API_KEY: apiKey }) =>
    url || apiKey ? { type: 'maas', name: 'maas', url, apiKey } : undefined,
  howToDiscover: 'set MAAS_API_URL and MAAS_API_KEY',
  userData: {
    usage:
      'maas $PROFILE machine deploy SYSTEM_ID user_data="$(base64 -w0 FILE)". It displaces what MAAS adds for hardware sync, a VM host, a rack controller or an ephemeral deployment. For those, use `stallwatch agent shell`.',
  },
  limitedAccountHint:
    'The key is not an administrator’s, so MAAS silently leaves out machines that other users own. Use an administrator’s key, or one of the user that Juju uses.',
} satisfies SourceType<Config, Data>;

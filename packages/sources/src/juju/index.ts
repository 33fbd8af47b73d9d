import type { SourceType } from '../source.ts';
import { configSchema, discover, loginFor, type Config } from './config.ts';
import { nestedIn, recognise } from './saved.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';

export const juju = {
  system: 'juju',
  witness: 'orchestrator',
  configSchema,
  dataSchema,
  translate,
  discover,
  recognise,
  nestedIn,
  async connect(config, { env }) {
    const { JujuClient } = await import('./client.ts');
    return new JujuClient(config, loginFor(config, env), env);
  },
  limitedSight:
    'The user is not a superuser, so models that it has not been granted are silently left out, new ones included. Run `juju grant USER read MODEL` for each.',
} satisfies SourceType<Config, Data>;

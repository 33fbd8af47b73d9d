import type { SourceType } from '../source.ts';
import { configSchema, discover, loginFor, type Config } from './config.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';
import { vendor } from './vendor.ts';

export const juju = {
  system: 'juju',
  witness: 'orchestrator',
  vendor,
  configSchema,
  dataSchema,
  translate,
  discover,
  howToDiscover: "log in with Juju's client",
  userData: {
    usage:
      'juju model-config --file FILE (Juju 2: without --file). It applies to machines added from then on, and replaces any cloudinit-userdata.',
    // Juju keeps `runcmd` for itself. `preruncmd` runs first, so the agent reports even if Juju's set-up hangs.
    render: ({ files, commands }, yaml) =>
      yaml({ 'cloudinit-userdata': yaml({ write_files: files, preruncmd: commands }) }),
  },
  async connect(config, context) {
    const { JujuClient } = await import('./client.ts');
    return new JujuClient(config, await loginFor(config, context), context);
  },
  limitedAccountHint:
    'The user is not a superuser, so models that it has not been granted are silently left out, new ones included. Run `juju grant USER read MODEL` for each.',
} satisfies SourceType<Config, Data>;

import { Watcher } from '@stallwatch/collector';
import type { Context, ListenerSettings } from '@stallwatch/gateway';
import { Sender } from '@stallwatch/notify';
import { serverCertificate, type Environment } from '@stallwatch/runtime';
import { isPushed } from '@stallwatch/sources/push';
import { externalUrlOf, sitesOf, type Config } from './config/index.ts';
import type { Instance } from './options.ts';

// Builds what the services need from a configuration. These read files and credentials but send
// nothing, so a reload can call them all to see whether the new configuration works.

export function watchersOf(
  { services, only }: Instance,
  config: Config,
  env: Environment,
): Promise<Watcher[]> {
  const sources = services.includes('collector') ? (config.sources ?? []) : [];
  return Watcher.forAll(
    sources.filter((source) => !isPushed(source) && (only?.includes(source.name) ?? true)),
    env,
    { dataDir: config.dataDir, purpose: 'watching' },
  );
}

/** Every process gets senders, since one that cannot write to the log must tell the receivers itself. */
export const sendersOf = ({ receivers }: Config, url: string): Sender[] =>
  receivers.map((receiver) => new Sender(receiver, url));

/** `port` is the one in use, where the configuration leaves the choice to the system. */
export const listenerSettings = (config: Config, port = config.listen.port): ListenerSettings => ({
  certificate: config.tls && serverCertificate(config.tls),
  tokens: config.tokens,
  trustedProxy: config.trustedProxy,
  externalUrl: externalUrlOf({ ...config, listen: { ...config.listen, port } }),
  sites: sitesOf(config),
  heartbeats: config.heartbeats,
  pushed: config.sources?.filter(isPushed) ?? [],
});

/** A gateway that runs alone may have a configuration with no receivers in it, and then knows of none. */
export function receiversOf({ services }: Instance, { receivers }: Config): Context['receivers'] {
  const names = receivers.map(({ name }) => name);
  if (services.includes('alerter')) return { names, loadedAt: new Date().toISOString() };
  return names.length > 0 ? { names } : undefined;
}

// The three ways in: Keystone, basic authentication, and none.
import { UserError } from '@stallwatch/core';
import { Http, keepSecret, RemoteError, type Environment, type Reply } from '@stallwatch/runtime';
import { endpointFor } from '../openstack/catalog.ts';
import {
  cloudFor,
  hasSystemScope,
  lacksKeystone,
  settingsFor,
  tlsFor,
  type Settings,
} from '../openstack/clouds.ts';
import { Keystone } from '../openstack/keystone.ts';
import { joinUrl } from '../rest.ts';
import type { Config } from './config.ts';

export interface Connection {
  /** `path` follows the API's root. */
  get(path: string, headers: Record<string, string>, signal: AbortSignal): Promise<Reply>;
  close(): Promise<void>;
  /** The login is to a project, which may see only its own nodes. */
  isOfProject: boolean;
  region?: string;
}

export function connectionFor(given: Config, env: Environment): Connection {
  // A password in the environment was not meant for whatever `url` names.
  const config = given.url && !given.cloud ? { ...given, auth: given.auth ?? {} } : given;
  const settings = settingsFor(config, env);
  const { timeout, proxy } = config;
  const http = new Http({ timeout, proxy, env, tls: tlsFor(config, settings, env) });
  const close = (): Promise<void> => http.close();
  const url = config.url ?? settings.baremetal_endpoint_override;

  if (lacksKeystone(settings.auth_type) || !(settings.auth_type ?? settings.auth_url)) {
    const root = addressIn(config, url ?? settings.endpoint ?? settings.endpoint_override);
    const authorization = basicLogin(config, settings);
    return {
      get: (path, headers, signal) =>
        http.send(under(root, path), {
          headers: { ...headers, ...(authorization && { authorization }) },
          signal,
        }),
      close,
      isOfProject: false,
    };
  }

  const cloud = cloudFor(config, env);
  const isOfProject = !hasSystemScope(settings);
  const override = url && addressIn(config, url);
  const keystone = new Keystone(cloud, http, (token) => {
    if (isOfProject && !token.project)
      throw new RemoteError('the login has no scope', 'Set `system_scope: all` under `auth`.');
    return { root: override ?? endpointFor(IRONIC, token, cloud).url };
  });
  return {
    get: (path, headers, signal) =>
      keystone.send(signal, ({ root, token }) =>
        http.send(under(root, path), { headers: { ...headers, 'x-auth-token': token }, signal }),
      ),
    close,
    isOfProject,
    region: cloud.region,
  };
}

const IRONIC = { type: 'baremetal', name: 'Ironic' };

/** People give the address with or without its version. */
const under = (root: string, path: string): URL => joinUrl(root.replace(/\/v1\/?$/, ''), path);

function addressIn({ name }: Config, url: string | undefined): string {
  if (url && /^https?:/.test(url) && URL.canParse(url)) return url;
  throw new UserError(
    `Source ${name} needs the http:// or https:// address of Ironic. Set \`url\`, or \`cloud\` to an entry in clouds.yaml that has an \`endpoint\` or an \`auth_url\`.`,
  );
}

function basicLogin({ name }: Config, settings: Settings): string | undefined {
  const { auth_type: type, username, password } = settings;
  if (type === 'none' || !(type ?? username ?? password)) return undefined;
  if (!username || !password)
    throw new UserError(
      `Source ${name} needs both \`username\` and \`password\` for basic authentication. Give them under \`auth\`.`,
    );
  return `Basic ${keepSecret(Buffer.from(`${username}:${keepSecret(password)}`).toString('base64'))}`;
}

// The settings that OpenStack's own clients read: clouds.yaml, and the OS_* variables.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, listOf, messageOf, UserError } from '@stallwatch/core';
import {
  keepSecret,
  parseYaml,
  secretSchema,
  urlSchema,
  yamlValue,
  type Environment,
  type TlsConfig,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { isObject } from '../wire.ts';

export const authSchema = z
  .strictObject({
    auth_url: urlSchema.describe('The address of Keystone v3'),
    username: z.string().describe("The user, for a password or a credential's name"),
    user_id: z.string().describe('In place of `username`'),
    password: secretSchema.describe("The user's password. It needs a project too"),
    user_domain_name: z.string().describe("The user's domain, if that is not `default`"),
    user_domain_id: z.string().describe('In place of `user_domain_name`'),
    project_name: z.string().describe('The project, for a login by password'),
    project_id: z.string().describe('In place of `project_name`'),
    project_domain_name: z.string().describe("The project's domain, if that is not `default`"),
    project_domain_id: z.string().describe('In place of `project_domain_name`'),
    application_credential_id: z
      .string()
      .describe('An application credential, in place of a user and a password'),
    application_credential_name: z.string().describe('In place of its id. It needs a user too'),
    application_credential_secret: secretSchema.describe("That credential's secret"),
  })
  .partial();

/** The keys of a source's configuration that choose its login. */
export interface Login {
  name: string;
  cloud?: string;
  auth?: Settings;
  region?: string;
  interface?: string;
  tls?: TlsConfig;
}

/** The keys of a clouds.yaml entry and its `auth`, in one level and in today's spelling. */
export type Settings = Partial<Record<string, string>>;

export interface Cloud {
  authUrl: string;
  settings: Settings;
  region?: string;
  interface: string;
  tls: TlsConfig;
}

export function settingsFor(config: Login, env: Environment): Settings {
  const name = config.cloud ?? (config.auth ? undefined : env.OS_CLOUD);
  const variables = Object.entries(env).flatMap(([key, value]) =>
    key.startsWith('OS_') && value ? [[key.slice(3).toLowerCase(), value]] : [],
  );
  const useVariables = !config.cloud && !config.auth;
  const hasAddress = env.OS_AUTH_URL || (env.OS_ENDPOINT && lacksKeystone(env.OS_AUTH_TYPE));
  return {
    ...(name || (useVariables && !hasAddress) ? namedCloud(config.name, name, env) : {}),
    ...flatten(useVariables ? Object.fromEntries(variables) : config.auth),
  };
}

/** Whether an `auth_type` is one of those that a standalone Ironic takes. */
export const lacksKeystone = (type: string | undefined): boolean =>
  type === 'http_basic' || type === 'none';

/**
 * The type of the source that the environment's login is good for, if there is one. Nova needs Keystone and a
 * project, so a login that lacks either is Ironic's.
 */
export function discoveredType(env: Environment): 'openstack' | 'ironic' | undefined {
  if (!env.OS_CLOUD && !env.OS_AUTH_URL) return undefined;
  try {
    const settings = settingsFor({ name: '' }, env);
    return lacksKeystone(settings.auth_type) || hasSystemScope(settings) ? 'ironic' : 'openstack';
  } catch {
    // The source says what is wrong with the file when it connects.
    return 'openstack';
  }
}

export const hasSystemScope = (settings: Settings): boolean =>
  Boolean(settings.system_scope) &&
  !(settings.project_id ?? settings.project_name ?? settings.application_credential_secret);

/** A login to Keystone. */
export function cloudFor(config: Login, env: Environment): Cloud {
  const settings = settingsFor(config, env);
  // Another method's password is meant for an identity provider, and not for Keystone.
  if (!/^(v3)?(password|applicationcredential)$/.test(settings.auth_type ?? 'password')) {
    throw new UserError(
      `Source ${config.name} cannot log in with auth_type ${settings.auth_type ?? ''}. Make a credential with \`openstack application credential create\`, and use that.`,
    );
  }
  const secret = settings.application_credential_secret ?? settings.password;
  if (!settings.auth_url || !URL.canParse(settings.auth_url) || !secret) {
    throw new UserError(
      `Source ${config.name} needs Keystone's URL, and a password or an application credential. Set \`cloud\` to an entry in clouds.yaml that has them, give \`auth\`, or source your openrc file.`,
    );
  }
  keepSecret(secret);
  return {
    authUrl: settings.auth_url,
    settings,
    region: config.region ?? settings.region_name,
    interface: config.interface ?? settings.interface?.replace(/URL$/, '') ?? 'public',
    tls: tlsFor(config, settings, env),
  };
}

export function tlsFor(config: Login, settings: Settings, env: Environment): TlsConfig {
  const insecure =
    /^(true|1)$/i.test(settings.insecure ?? '') || /^(false|0)$/i.test(settings.verify ?? '');
  const [ca, cert, key] = [settings.cacert, settings.cert, settings.key].map((path) =>
    path?.replace(/^~(?=\/)/, () => env.HOME ?? '~'),
  );
  return { ca, cert, key, insecure, ...config.tls };
}

function namedCloud(source: string, wanted: string | undefined, env: Environment): Settings {
  const clouds = cloudsIn('clouds', env.OS_CLIENT_CONFIG_FILE, env);
  const names = Object.keys(clouds);
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (!name || !names.includes(name)) {
    throw new UserError(
      `Source ${source}: ${names.length > 0 ? `clouds.yaml has ${listOf(names)}. Set \`cloud\` to one of those` : 'no clouds.yaml was found. Point OS_CLIENT_CONFIG_FILE at it, or give `auth`'}.`,
    );
  }
  return {
    ...flatten(clouds[name]),
    ...flatten(cloudsIn('secure', env.OS_CLIENT_SECURE_FILE, env)[name]),
  };
}

function cloudsIn(
  stem: string,
  override: string | undefined,
  env: Environment,
): Record<string, unknown> {
  const folders = [
    '.',
    join(env.XDG_CONFIG_HOME || join(env.HOME ?? '.', '.config'), 'openstack'),
    '/etc/openstack',
  ];
  const candidates = folders.flatMap((folder) =>
    ['yaml', 'yml', 'json'].map((ending) => join(folder, `${stem}.${ending}`)),
  );
  const path = [override, ...candidates].find((candidate) => candidate && existsSync(candidate));
  if (!path) return {};
  try {
    // Every value as text, so that a password of digits keeps its zeros.
    const file = yamlValue(parseYaml(readFileSync(path, 'utf8'), { schema: 'failsafe' }));
    return isObject(file) && isObject(file.clouds) ? file.clouds : {};
  } catch (error) {
    throw new UserError(
      `Cannot read ${path} (${codeOf(error) ?? messageOf(error).replace(/\.$/, '')}). Check that it is readable, and valid YAML.`,
    );
  }
}

function flatten(entry: unknown): Settings {
  if (!isObject(entry)) return {};
  const [region, ...otherRegions] = Array.isArray(entry.regions)
    ? (entry.regions as unknown[])
    : [];
  const regionName = otherRegions.length > 0 ? undefined : isObject(region) ? region.name : region;
  const pairs = Object.entries({
    region_name: regionName,
    ...entry,
    ...(isObject(entry.auth) ? entry.auth : {}),
  });
  return Object.fromEntries(
    pairs.flatMap(([key, value]) => {
      const spelling = key
        .replaceAll('-', '_')
        .replace(/^tenant_/, 'project_')
        .replace('endpoint_type', 'interface');
      return typeof value === 'string' && !/^(|~|null)$/.test(value) ? [[spelling, value]] : [];
    }),
  );
}

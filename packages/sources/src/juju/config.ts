import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listOf, messageOf, UserError } from '@stallwatch/core';
import {
  askSecret,
  keepSecret,
  parseYaml,
  secretSchema,
  yamlValue,
  type Environment,
  type TlsConfig,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { commonKeys, type ClientContext } from '../source.ts';
import { lookUp, text } from '../wire.ts';
import { macaroonsIn } from './cookies.ts';

export const configSchema = z.strictObject({
  type: z.literal('juju'),
  ...commonKeys({ interval: '60s', timeout: '30s' }),
  controller: z
    .string()
    .optional()
    .describe(
      "An entry in Juju's client files, which fills in the keys that you leave out. Suggested commands name it. With neither this nor `endpoints`, the current controller",
    ),
  endpoints: z
    .array(z.string().regex(/^[^/\s]+:\d+$/, 'write host:port, such as 10.0.0.2:17070'))
    .min(1)
    .optional()
    .describe(
      "The controller's addresses, as a list of `host:port`. Others are learned at login, and forgotten at a restart",
    ),
  user: z.string().optional().describe('A local user of the controller'),
  password: secretSchema
    .optional()
    .describe(
      "Its password, which Juju's client files seldom hold. `run` needs it. Other commands can use the client's cookie, or ask",
    ),
});
export type Config = z.infer<typeof configSchema>;

export interface Login {
  /** Its name in Juju's client. */
  controller?: string;
  endpoints: string[];
  user: string;
  /** Empty if the login is by `macaroons`. */
  password: string;
  macaroons: unknown[];
  /** Set if the secret is one that `run` would not have. */
  borrowed?: 'cookie' | 'terminal';
  tls: TlsConfig;
}

const controllersSchema = z.object({
  'current-controller': text,
  controllers: z
    .record(
      z.string(),
      z.object({
        'api-endpoints': z.array(z.string()).nullish(),
        'ca-cert': text,
        uuid: text,
        'public-hostname': text,
      }),
    )
    .nullish(),
});

const accountsSchema = z.object({
  controllers: z
    .record(z.string(), z.object({ user: text, password: z.coerce.string().optional() }))
    .nullish(),
});

function clientFolder(env: Environment): string {
  if (env.JUJU_DATA) return env.JUJU_DATA;
  if (process.platform === 'win32' && env.APPDATA) return join(env.APPDATA, 'Juju');
  return join(env.XDG_DATA_HOME || join(env.HOME ?? '.', '.local', 'share'), 'juju');
}

function clientFile<T>(env: Environment, name: string, schema: z.ZodType<T>): T {
  const path = join(clientFolder(env), name);
  try {
    return schema.parse(
      existsSync(path) ? (yamlValue(parseYaml(readFileSync(path, 'utf8'))) ?? {}) : {},
    );
  } catch (error) {
    const reason =
      error instanceof z.ZodError
        ? 'it is not in the usual format'
        : messageOf(error).replace(/\.$/, '');
    throw new UserError(
      `Cannot read ${path}: ${reason}. Mend it, or give the source \`endpoints\`, \`user\` and \`password\`.`,
    );
  }
}

/** The one that the `juju` command would use. JUJU_MODEL may be `controller:model`. */
const currentController = (env: Environment): string | null | undefined =>
  /^([^:]+):/.exec(env.JUJU_MODEL ?? '')?.[1] ||
  env.JUJU_CONTROLLER ||
  clientFile(env, 'controllers.yaml', controllersSchema)['current-controller'];

export function discover(env: Environment): object | undefined {
  const controller = currentController(env);
  return controller ? { type: 'juju', name: 'juju', controller } : undefined;
}

export async function loginFor(config: Config, { env, purpose }: ClientContext): Promise<Login> {
  // With the whole login given, `controller` may be only the name that commands are to use.
  const isGiven =
    config.endpoints &&
    (!config.controller || (config.user && config.password && !isSaved(config.controller, env)));
  const saved = isGiven ? {} : savedLogin(config, env);
  const { endpoints = saved.endpoints, user = saved.user, password = saved.password } = config;
  if (!endpoints?.length || !user) {
    throw new UserError(
      `Source ${config.name} lacks its Juju ${endpoints?.length ? 'user' : 'endpoints'}. Set \`endpoints\`, \`user\` and \`password\`.`,
    );
  }
  // A cookie lasts a day, and nobody is there to ask when a service restarts.
  const mayBorrow = purpose !== 'watching' && !isExternal(user);
  const secret = password
    ? { password: keepSecret(password), macaroons: [] }
    : mayBorrow && (await borrowSecret(`${user} for the source ${config.name}`, saved, env));
  if (!secret) {
    throw new UserError(
      `Source ${config.name} has no password for the Juju user ${user}. ${passwordAdvice(user, saved, mayBorrow)}`,
    );
  }
  const ca = config.tls?.ca ?? saved.tls?.ca;
  // A controller's own authority signs for this name, whatever the address.
  const serverName = config.tls?.serverName ?? (ca && 'juju-apiserver');
  return {
    controller: config.controller ?? saved.controller,
    endpoints,
    user,
    ...secret,
    tls: { ...config.tls, ca, serverName },
  };
}

async function borrowSecret(
  whose: string,
  { macaroons = [] }: Partial<Login>,
  env: Environment,
): Promise<Pick<Login, 'password' | 'macaroons' | 'borrowed'> | undefined> {
  if (macaroons.length > 0) return { password: '', macaroons, borrowed: 'cookie' };
  const typed = await askSecret(`Type the password of the Juju user ${whose}, and Enter:`, env);
  return typed ? { password: keepSecret(typed), macaroons, borrowed: 'terminal' } : undefined;
}

const isExternal = (user: string): boolean => user.includes('@') && !user.endsWith('@local');

const isSaved = (name: string, env: Environment): boolean =>
  lookUp(clientFile(env, 'controllers.yaml', controllersSchema).controllers ?? {}, name) !==
  undefined;

function passwordAdvice(user: string, saved: Partial<Login>, mayBorrow: boolean): string {
  if (isExternal(user))
    return 'An external user logs in through a browser, which stallwatch cannot do. Add a local one with `juju add-user`, and set `user` and `password`.';
  if (user !== saved.user) return 'Set `password`.';
  const cookie = mayBorrow
    ? "Or run `juju status`, which renews the client's cookie for a day, and try again."
    : "The client's cookie lasts only a day, so it serves `wait`, `doctor` and `run --dry-run`, and not `run`.";
  return `Juju's client seldom saves one: \`juju register\` does not, and \`juju change-user-password\` removes it. Set \`password\` for this source in stallwatch.yaml, for example to '\${JUJU_PASSWORD}'. ${cookie}`;
}

function savedLogin(config: Config, env: Environment): Partial<Login> {
  const file = clientFile(env, 'controllers.yaml', controllersSchema);
  const name = config.controller ?? currentController(env) ?? '';
  const controller = lookUp(file.controllers ?? {}, name);
  if (!controller) {
    const known = listOf(Object.keys(file.controllers ?? {})) || 'none';
    throw new UserError(
      `Source ${config.name}: ${clientFolder(env)} has no controller "${name}" (it has ${known}). Set \`controller\` to one of those, or give \`endpoints\`, \`user\` and \`password\`.`,
    );
  }
  const account = lookUp(clientFile(env, 'accounts.yaml', accountsSchema).controllers ?? {}, name);
  const isSavedUser = config.user === undefined || config.user === account?.user;
  const endpoints = controller['api-endpoints'] ?? undefined;
  // The client files a cookie under the public name or else the UUID, and formerly under the address.
  const addresses = (endpoints ?? []).map((one) => one.replace(/^\[|\]?:\d+$/g, ''));
  const hosts = [controller['public-hostname'] ?? [], controller.uuid ?? [], addresses].flat();
  const jar = join(clientFolder(env), 'cookies', `${name}.json`);
  return {
    controller: name,
    endpoints,
    macaroons: isSavedUser ? macaroonsIn(jar, hosts, Date.now()) : [],
    user: account?.user ?? undefined,
    password: isSavedUser ? account?.password : undefined,
    tls: { ca: controller['ca-cert'] ?? undefined },
  };
}

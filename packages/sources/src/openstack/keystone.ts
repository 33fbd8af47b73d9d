import { listOf, MINUTE, unique } from '@stallwatch/core';
import { monotonic, RemoteError, type Http } from '@stallwatch/runtime';
import { z } from 'zod';
import { joinUrl, jsonOf, type ErrorGuide } from '../rest.ts';
import { instant, text } from '../wire.ts';
import type { Cloud, Settings } from './config.ts';

const BAD_LOGIN = 'Check the user, password, domains and project, or the application credential.';
const ERRORS: ErrorGuide = {
  phrases: [
    'The request you have made requires authentication',
    'The account is locked',
    'The account is disabled',
    'The password is expired',
    'Could not find Application Credential',
  ],
  hints: {
    'The account is locked': 'Check the password, and have an administrator unlock the user.',
    'The account is disabled': 'Have an administrator enable the user.',
    'The password is expired': 'Set a new password, or use an application credential.',
    401: BAD_LOGIN,
    404: 'Check `auth_url`, and the id of the application credential.',
  },
};
/** Keystone may lock an account after a few failed logins. */
const WAIT_AFTER_FAILED_LOGIN = 15 * MINUTE;

const endpointSchema = z.object({
  interface: z.string(),
  region_id: text,
  region: text,
  url: z.string(),
});
type Endpoint = z.infer<typeof endpointSchema>;

const regionOf = (endpoint: Endpoint): string => endpoint.region_id ?? endpoint.region ?? '';

const tokenSchema = z.object({
  token: z.object({
    expires_at: z.string(),
    project: z.object({ id: z.string(), name: text }).nullish(),
    catalog: z
      .array(
        z.object({
          type: z.string(),
          endpoints: z.array(endpointSchema),
        }),
      )
      .nullish(),
  }),
});

export interface Session {
  token: string;
  project: { id: string; name?: string | null };
  /** The others are unset if the catalog has none beside Nova. */
  urls: { nova: string; neutron?: string; cinder?: string; placement?: string };
  /** By the monotonic clock, since ours need not agree with Keystone's. */
  expiresAt: number;
}

export class Keystone {
  #session: Session | undefined;
  #login: Promise<Session> | undefined;
  #failedLogin: { error: unknown; until: number } | undefined;

  constructor(
    private readonly cloud: Cloud,
    private readonly http: Http,
  ) {}

  /** A session that is good for a while yet. Pass one that Nova has rejected to get another. */
  async session(signal: AbortSignal, rejected?: Session): Promise<Session> {
    const held = this.#session;
    if (held && held !== rejected && held.expiresAt - monotonic() > 2 * MINUTE) return held;
    // Requests that run together share one login, so that a wrong password is tried only once.
    this.#login ??= this.#logIn(signal).finally(() => (this.#login = undefined));
    this.#session = await this.#login;
    return this.#session;
  }

  async #logIn(signal: AbortSignal): Promise<Session> {
    if (this.#failedLogin && monotonic() < this.#failedLogin.until) throw this.#failedLogin.error;
    const url = joinUrl(this.cloud.authUrl.replace(/\/(v3|v2\.0)\/?$/, ''), 'v3/auth/tokens');
    const body = JSON.stringify({ auth: credentials(this.cloud.settings) });
    const reply = await this.http.send(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
      signal,
    });
    let json: unknown;
    try {
      json = jsonOf(reply, 'Keystone', ERRORS);
    } catch (error) {
      if (reply.status === 401)
        this.#failedLogin = { error, until: monotonic() + WAIT_AFTER_FAILED_LOGIN };
      throw error;
    }

    const details = tokenSchema.safeParse(json).data?.token;
    const token = reply.header('x-subject-token');
    if (!details || !token)
      throw new RemoteError('Keystone gave no token', 'Check that `auth_url` is Keystone v3.');
    // Nova would answer an unscoped token with an empty list, as if every server were deleted.
    if (!details.project)
      throw new RemoteError('the login names no project', 'Set `project_name` or `project_id`.');
    const endpointsOf = (wanted: string): Endpoint[] =>
      details.catalog?.find(({ type }) => type === wanted)?.endpoints ?? [];
    const nova = this.#choose(endpointsOf('compute'));
    const besideNova = (...types: string[]): string | undefined =>
      types
        .flatMap(endpointsOf)
        .find((one) => one.interface === nova.interface && regionOf(one) === regionOf(nova))?.url;
    const cinder = besideNova('volumev3', 'block-storage');
    return {
      token,
      project: details.project,
      urls: {
        nova: withVersion(nova.url, 'v2.1'),
        neutron: besideNova('network')?.replace(/\/v2\.0\/?$/, ''),
        placement: besideNova('placement'),
        cinder: cinder && withVersion(cinder, 'v3'),
      },
      expiresAt:
        monotonic() +
        (instant(details.expires_at) ?? 0) -
        (instant(reply.header('date')) ?? Date.now()),
    };
  }

  #choose(endpoints: Endpoint[]): Endpoint {
    const { region, interface: wanted } = this.cloud;
    const fitting = endpoints.filter(
      (endpoint) => endpoint.interface === wanted && (!region || regionOf(endpoint) === region),
    );
    if (fitting[0] && unique(fitting.map(regionOf)).length === 1) return fitting[0];
    throw new RemoteError(
      fitting.length > 0
        ? 'Nova is in several regions'
        : `the catalog has no ${wanted} endpoint for Nova${region ? ` in ${region}` : ''}`,
      `Set \`region\` and \`interface\`. The regions are ${listOf(unique(endpoints.map(regionOf))) || 'none'}.`,
    );
  }
}

/** A catalog may name an API's root, and leave the version to the client. */
const withVersion = (url: string, version: string): string =>
  /[^/]\/v\d+(\.\d+)?(\/|$)/.test(url) ? url : joinUrl(url, version).href;

function credentials(settings: Settings): object {
  const domain = (of: string): object => {
    const name = settings[`${of}_domain_name`] ?? settings.domain_name;
    const id =
      settings[`${of}_domain_id`] ??
      (name ? undefined : (settings.domain_id ?? settings.default_domain ?? 'default'));
    return id ? { id } : { name };
  };
  const user = settings.user_id
    ? { id: settings.user_id }
    : { name: settings.username, domain: domain('user') };
  const {
    application_credential_id: id,
    application_credential_name: name,
    application_credential_secret: secret,
  } = settings;
  if (secret) {
    // It carries its own scope, and Keystone refuses another.
    const credential = id ? { id, secret } : { name, secret, user };
    return {
      identity: { methods: ['application_credential'], application_credential: credential },
    };
  }
  const { project_id: projectId, project_name: projectName, password } = settings;
  const project = projectId
    ? { id: projectId }
    : projectName && { name: projectName, domain: domain('project') };
  return {
    identity: { methods: ['password'], password: { user: { ...user, password } } },
    scope: project ? { project } : undefined,
  };
}

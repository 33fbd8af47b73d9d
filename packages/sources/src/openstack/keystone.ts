import { MINUTE } from '@stallwatch/core';
import { monotonic, RemoteError, type Http, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { joinUrl, jsonOf, type ErrorGuide } from '../rest.ts';
import { instant, text } from '../wire.ts';
import { hasSystemScope, type Cloud, type Settings } from './clouds.ts';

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
export type Endpoint = z.infer<typeof endpointSchema>;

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

export type Token = z.infer<typeof tokenSchema>['token'];

type Session<Place> = Place & {
  token: string;
  /** By the monotonic clock, since ours need not agree with Keystone's. */
  expiresAt: number;
};

/** `Place` is what `locate` takes from a token: where the APIs are. It throws if the token will not do. */
export class Keystone<Place extends object> {
  #session: Session<Place> | undefined;
  #login: Promise<Session<Place>> | undefined;
  #failedLogin: { error: unknown; until: number } | undefined;

  constructor(
    private readonly cloud: Cloud,
    private readonly http: Http,
    private readonly locate: (token: Token, cloud: Cloud) => Place,
  ) {}

  /** Makes a request, and makes it once more with a new token if that one is rejected. */
  async send(
    signal: AbortSignal,
    request: (session: Session<Place>) => Promise<Reply>,
  ): Promise<Reply> {
    const session = await this.session(signal);
    const reply = await request(session);
    return reply.status === 401 ? request(await this.session(signal, session)) : reply;
  }

  /** A session that is good for a while yet. Pass one that an API has rejected to get another. */
  async session(signal: AbortSignal, rejected?: Session<Place>): Promise<Session<Place>> {
    const held = this.#session;
    if (held && held !== rejected && held.expiresAt - monotonic() > 2 * MINUTE) return held;
    // Requests that run together share one login, so that a wrong password is tried only once.
    this.#login ??= this.#logIn(signal).finally(() => (this.#login = undefined));
    this.#session = await this.#login;
    return this.#session;
  }

  async #logIn(signal: AbortSignal): Promise<Session<Place>> {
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
    return {
      ...this.locate(details, this.cloud),
      token,
      expiresAt:
        monotonic() +
        (instant(details.expires_at) ?? 0) -
        (instant(reply.header('date')) ?? Date.now()),
    };
  }
}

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
    scope: project ? { project } : hasSystemScope(settings) ? { system: { all: true } } : undefined,
  };
}

import { SECOND } from '@stallwatch/core';
import { monotonic, RemoteError } from '@stallwatch/runtime';
import { z } from 'zod';
import { text } from '../wire.ts';
import { serversSchema } from './addresses.ts';
import type { Login } from './config.ts';
import type { Connection, Limits } from './connection.ts';
import { COOKIE_REFUSED, JujuError } from './errors.ts';

/** The newest version of each facade whose replies we know. */
const FACADES = { Client: 8, Controller: 12, ModelManager: 11, Pinger: 1, Storage: 6 };

/** Juju answers a ping without touching its database, so this need not be as long as `timeout`. */
const PING_TIMEOUT = 5 * SECOND;

const loginResultSchema = z.object({
  'server-version': text,
  servers: serversSchema,
  facades: z.array(z.object({ name: z.string(), versions: z.array(z.number()) })).nullish(),
  'user-info': z.object({ 'controller-access': text }).nullish(),
  'discharge-required': z.unknown().optional(),
  'bakery-discharge-required': z.unknown().optional(),
});
type LoginResult = z.infer<typeof loginResultSchema>;

export async function logIn(
  connection: Connection,
  { user, password, macaroons, version }: Login & { version: string },
  limits: Limits,
): Promise<LoginResult> {
  const params = {
    'auth-tag': `user-${user}`,
    credentials: password,
    'client-version': version,
    nonce: '',
    macaroons,
    'user-data': '',
  };
  const { data: result } = loginResultSchema.safeParse(
    await connection.call({ type: 'Admin', version: 3, request: 'Login', params }, limits),
  );
  if (!result) throw new RemoteError('the login could not be understood', 'Check `endpoints`.');
  if (result['discharge-required'] ?? result['bakery-discharge-required']) {
    if (macaroons.length > 0) throw new JujuError('Login was refused', COOKIE_REFUSED);
    throw new RemoteError(
      'the controller wants a browser login',
      'Use a local Juju user that has a password.',
    );
  }
  return result;
}

/** A connection that has logged in, to the controller or to one model. */
export class Session {
  readonly startedAt = monotonic();

  constructor(
    readonly endpoint: string,
    private readonly connection: Connection,
    private readonly login: LoginResult,
    private readonly timeout: number,
  ) {}

  /** As it was at login. */
  get controllerAccess(): string | undefined {
    return this.login['user-info']?.['controller-access'] ?? undefined;
  }

  /** Whether `FullStatus` can give storage, as it does from Juju 3.3. */
  get hasStorageInStatus(): boolean {
    const client = this.login.facades?.find(({ name }) => name === 'Client');
    return client?.versions.some((version) => version >= 7) ?? false;
  }

  call(
    type: keyof typeof FACADES,
    request: string,
    params: object,
    signal: AbortSignal,
  ): Promise<unknown> {
    const offered = this.login.facades?.find(({ name }) => name === type)?.versions ?? [];
    const known = offered.filter((version) => version <= FACADES[type]);
    const version = known.length > 0 ? Math.max(...known) : (offered[0] ?? FACADES[type]);
    const { timeout } = this;
    return this.connection.call({ type, version, request, params }, { timeout, signal });
  }

  answersPing(): Promise<boolean> {
    const ping = { type: 'Pinger', version: FACADES.Pinger, request: 'Ping', params: {} };
    return this.connection.call(ping, { timeout: Math.min(this.timeout, PING_TIMEOUT) }).then(
      () => true,
      () => false,
    );
  }

  close(): void {
    this.connection.close();
  }
}

import { SECOND, type Fault } from '@stallwatch/core';
import {
  faultOf,
  mapLimited,
  pause,
  RemoteError,
  Routes,
  tlsOptions,
  type Environment,
  type TlsOptions,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { admits } from '../readingBuilder.ts';
import { CONCURRENCY } from '../rest.ts';
import type { Client, PollResult } from '../source.ts';
import { text } from '../wire.ts';
import type { Config, Login } from './config.ts';
import { converse } from './connection.ts';
import { summarySchema } from './schema.ts';
import { qualifiedName } from './translate.ts';

/** The newest version of each facade whose replies we know. */
const FACADES = { Client: 8, ModelManager: 11 };

const sessionSchema = z.object({
  'server-version': text,
  facades: z.array(z.object({ name: z.string(), versions: z.array(z.number()) })).nullish(),
  'user-info': z.object({ 'controller-access': text }).nullish(),
  'discharge-required': z.unknown().optional(),
  'bakery-discharge-required': z.unknown().optional(),
});

const listingSchema = z.object({
  results: z.array(z.object({ result: z.unknown().optional() })).nullish(),
});

interface Request {
  path: string;
  facade: keyof typeof FACADES;
  request: string;
  params: (superuser: boolean) => object;
}

export class JujuClient implements Client {
  readonly #tls: TlsOptions;
  readonly #routes: Routes;
  #endpoints: string[];
  #version = '3.6.0';
  /** Models whose last read failed. They are retried in the background, so that they do not delay the others. */
  readonly #ailing = new Map<string, Fault>();
  #nursing: Promise<void> | undefined;

  constructor(
    private readonly config: Config,
    private readonly login: Login,
    env: Environment,
  ) {
    this.#routes = new Routes({ proxy: config.proxy, env });
    this.#tls = tlsOptions(login.tls);
    this.#endpoints = login.endpoints;
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const { summaries, superuser } = await this.#listModels(signal);
    const wanted = summaries.flatMap((raw) => {
      const summary = summarySchema.safeParse(raw).data;
      return summary?.uuid && admits(this.config, [summary.name, qualifiedName(summary)])
        ? [summary.uuid]
        : [];
    });
    for (const uuid of this.#ailing.keys()) if (!wanted.includes(uuid)) this.#ailing.delete(uuid);

    const statuses = new Map<string, unknown>();
    const read = async (uuid: string): Promise<void> => {
      const request = {
        path: `model/${uuid}/api`,
        facade: 'Client',
        request: 'FullStatus',
        params: () => ({ patterns: [] }),
      } as const;
      try {
        statuses.set(uuid, (await this.#ask(request, signal)).response);
        this.#ailing.delete(uuid);
      } catch (error) {
        this.#ailing.set(uuid, faultOf(error));
      }
    };
    const well = wanted.filter((uuid) => !this.#ailing.has(uuid));
    const ailing = new Map(this.#ailing);
    this.#nursing ??= mapLimited([...ailing.keys()], 1, read).then(
      () => (this.#nursing = undefined),
    );
    await Promise.all([
      mapLimited(well, CONCURRENCY - 1, read),
      ailing.size > 0 && Promise.race([this.#nursing, pause(SECOND, signal)]),
    ]);
    signal.throwIfAborted();

    const models = summaries.map((summary) => {
      const uuid = summarySchema.safeParse(summary).data?.uuid ?? '';
      if (statuses.has(uuid)) return { summary, status: statuses.get(uuid) };
      return { summary, ...(this.#ailing.get(uuid) ?? ailing.get(uuid)) };
    });
    return { data: { models, superuser } };
  }

  async close(): Promise<void> {
    await this.#nursing;
  }

  /** Tries each of the controller's addresses, and keeps to the one that answers. */
  async #listModels(signal: AbortSignal): Promise<{ summaries: unknown[]; superuser: boolean }> {
    // Juju 4 refuses `all` to anyone but a superuser.
    const params = (all: boolean): object => ({ 'user-tag': `user-${this.login.user}`, all });
    for (let tries = this.#endpoints.length; ; tries--) {
      try {
        const { response, superuser } = await this.#ask(
          { path: 'api', facade: 'ModelManager', request: 'ListModelSummaries', params },
          signal,
        );
        const listing = listingSchema.safeParse(response).data;
        if (!listing)
          throw new RemoteError('the list of models could not be understood', 'Check `endpoints`.');
        return { summaries: (listing.results ?? []).map(({ result }) => result), superuser };
      } catch (error) {
        this.#endpoints = [...this.#endpoints.slice(1), ...this.#endpoints.slice(0, 1)];
        // If the controller answered with an error, its other addresses would give the same.
        const isRefused = error instanceof RemoteError && error.code === 'CALL_REFUSED';
        if (tries === 1 || isRefused || signal.aborted) throw error;
      }
    }
  }

  async #ask(
    request: Request,
    signal: AbortSignal,
    mayReconnect = true,
  ): Promise<{ response: unknown; superuser: boolean }> {
    const url = `wss://${this.#endpoints[0] ?? ''}/${request.path}`;
    const claimed = this.#version;
    const answer = await converse(
      url,
      { routes: this.#routes, tls: this.#tls, timeout: this.config.timeout, signal },
      async (call) => {
        const session = sessionSchema.parse(
          await call('Admin', 3, 'Login', {
            'auth-tag': `user-${this.login.user}`,
            credentials: this.login.password,
            'client-version': claimed,
            nonce: '',
            macaroons: [],
            'user-data': '',
          }),
        );
        if (session['discharge-required'] ?? session['bakery-discharge-required']) {
          throw new RemoteError(
            'the controller wants a browser login',
            'Use a local Juju user that has a password.',
          );
        }
        // Juju lets a client of another major version log in, and then refuses its calls.
        const serverVersion = session['server-version'] ?? claimed;
        if (major(serverVersion) !== major(claimed) && mayReconnect) {
          this.#version = serverVersion;
          return undefined;
        }
        const offered =
          session.facades?.find(({ name }) => name === request.facade)?.versions ?? [];
        const known = offered.filter((version) => version <= FACADES[request.facade]);
        const version =
          known.length > 0 ? Math.max(...known) : (offered[0] ?? FACADES[request.facade]);
        const superuser = session['user-info']?.['controller-access'] === 'superuser';
        const params = request.params(superuser);
        return {
          response: await call(request.facade, version, request.request, params),
          superuser,
        };
      },
    );
    return answer ?? this.#ask(request, signal, false);
  }
}

const major = (version: string): string | undefined => version.split('.')[0];

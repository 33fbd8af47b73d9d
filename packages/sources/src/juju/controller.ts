import { tlsOptions, unlessAborted, type Environment } from '@stallwatch/runtime';
import { Addresses, type Address } from './addresses.ts';
import type { Config, Login } from './config.ts';
import { Connection } from './connection.ts';
import { isFinal, isUpgrading, JujuError } from './errors.ts';
import { firstToOpen } from './race.ts';
import { logIn, Session } from './session.ts';

export const CONTROLLER_PATH = 'api';
export const modelPath = (uuid: string): string => `model/${uuid}/api`;

/** Models beyond this many log in at each poll. */
const MAX_KEPT_MODELS = 200;

interface Query<T> {
  path: string;
  run(session: Session): Promise<T>;
  /** Asked after `run` on a kept session. If it gives false, the query is run again after a new login. */
  isLoginCurrent?(session: Session): Promise<boolean>;
}

/** Runs queries on a controller. It keeps sessions open, replaces them, and fails over between machines. */
export class Controller {
  readonly #addresses: Addresses;
  /** The idle sessions, by path. */
  readonly #kept = new Map<string, Session>();
  #version = '3.6.0';

  constructor(
    private readonly config: Config,
    private readonly login: Login,
    private readonly env: Environment,
  ) {
    this.#addresses = new Addresses(login.endpoints, tlsOptions(login.tls));
  }

  async ask<T>(query: Query<T>, signal: AbortSignal): Promise<T> {
    const failures = new Map<string, unknown>();
    const session = this.#kept.get(query.path);
    if (!session) return this.#askAnew(query, failures, signal);
    this.#kept.delete(query.path);
    try {
      const answer = await query.run(session);
      if ((await query.isLoginCurrent?.(session)) ?? true) {
        this.#keep(query.path, session);
        return answer;
      }
      session.close();
    } catch (error) {
      // An error may come from the old login, and a timeout from a dead connection. A new session mends both. If
      // the old one still answers a ping, it is the query that hangs.
      const isHanging =
        !(error instanceof JujuError) && (await this.#isAlive(session, signal).catch(() => false));
      session.close();
      if (isHanging) failures.set(session.endpoint, error);
      if (isHanging && !mayFailOver(query.path, error)) throw error;
    }
    return this.#askAnew(query, failures, signal);
  }

  /** For a probe. It shares a kept session, and its failure costs neither that session nor a new login. */
  askKept<T>(path: string, run: Query<T>['run'], signal: AbortSignal): Promise<T> {
    const session = this.#kept.get(path);
    return session ? run(session) : this.#askAnew({ path, run }, new Map(), signal);
  }

  /** Pings the kept sessions together, so that those which died silently cost one short wait in all. */
  async dropDead(signal: AbortSignal): Promise<void> {
    const pings = [...this.#kept.values()].map(async (session) => {
      if (!(await session.answersPing())) this.drop((_, one) => one === session);
    });
    await unlessAborted(Promise.all(pings), signal);
  }

  drop(isUnwanted: (path: string, session: Session) => boolean = () => true): void {
    for (const [path, session] of this.#kept) {
      if (!isUnwanted(path, session)) continue;
      session.close();
      this.#kept.delete(path);
    }
  }

  /** Also pings the other sessions. If a machine died in mid-poll, each of them would wait out `timeout` in turn. */
  async #isAlive(session: Session, signal: AbortSignal): Promise<boolean> {
    const [isAlive] = await Promise.all([session.answersPing(), this.dropDead(signal)]);
    return isAlive;
  }

  /** Logs in and runs the query, on one machine after another. `failures` is by endpoint. */
  async #askAnew<T>(
    query: Query<T>,
    failures: Map<string, unknown>,
    signal: AbortSignal,
  ): Promise<T> {
    for (let mayChangeVersion = true; ;) {
      const [address, connection] = await this.#connect(query.path, failures, signal);
      try {
        const session = await this.#logIn(address, connection, mayChangeVersion, signal);
        if (!session) {
          mayChangeVersion = false;
          connection.close();
          continue;
        }
        const answer = await query.run(session);
        if (query.path === CONTROLLER_PATH) this.#prefer(address, [...failures.keys()]);
        this.#keep(query.path, session);
        return answer;
      } catch (error) {
        connection.close();
        if (signal.aborted || !mayFailOver(query.path, error)) throw error;
        failures.set(address.endpoint, error);
      }
    }
  }

  /** If no machine is left to try, throws the error that tells most. */
  async #connect(
    path: string,
    failures: Map<string, unknown>,
    signal: AbortSignal,
  ): Promise<[Address, Connection]> {
    const addresses = this.#addresses.except([...failures.keys()]);
    const rank = ({ endpoint }: Address): number =>
      endpoint === this.#addresses.preferred ? 0 : 1;
    const dialErrors = new Map<Address | undefined, unknown>();
    const open = async (address: Address, stop: AbortSignal): Promise<Connection> => {
      const { endpoint, tls } = address;
      const { proxy, timeout } = this.config;
      const options = { proxy, env: this.env, tls, timeout, signal: stop };
      try {
        return await Connection.open(new URL(`wss://${endpoint}/${path}`), options);
      } catch (error) {
        dialErrors.set(address, error);
        throw error;
      }
    };
    try {
      const inOrder = addresses.toSorted((a, b) => rank(a) - rank(b));
      return await firstToOpen(inOrder, open, signal);
    } catch {
      signal.throwIfAborted();
      // Of the dial errors, report that of the first configured address, which is the one that the user knows.
      const errors = [...failures.values(), dialErrors.get(addresses[0])];
      throw errors.find(isUpgrading) ?? errors[0];
    }
  }

  /** Gives nothing if we must connect again, as another version. */
  async #logIn(
    address: Address,
    connection: Connection,
    mayChangeVersion: boolean,
    signal: AbortSignal,
  ): Promise<Session | undefined> {
    const { timeout } = this.config;
    const version = this.#version;
    const result = await logIn(connection, { ...this.login, version }, { timeout, signal });
    this.#addresses.learn(result.servers, address);
    // Juju lets a client of another major version log in, and then refuses its calls.
    const serverVersion = result['server-version'] ?? version;
    if (mayChangeVersion && major(serverVersion) !== major(version)) {
      this.#version = serverVersion;
      return undefined;
    }
    return new Session(address.endpoint, connection, result, timeout);
  }

  /** Prefers the machine that gave the list of models, and closes the sessions on those that failed to. */
  #prefer({ endpoint }: Address, failed: string[]): void {
    this.#addresses.preferred = endpoint;
    const avoided = this.#addresses.onSameMachines(failed);
    this.drop((_, session) => avoided.has(session.endpoint));
  }

  #keep(path: string, session: Session): void {
    const models = this.#kept.size - Number(this.#kept.has(CONTROLLER_PATH));
    const hasRoom = path === CONTROLLER_PATH || models < MAX_KEPT_MODELS;
    if (hasRoom && !this.#kept.has(path)) this.#kept.set(path, session);
    else session.close();
  }
}

/** A model that hangs would hang on every machine, so only its errors are tried elsewhere. */
const mayFailOver = (path: string, error: unknown): boolean =>
  !isFinal(error) && (path === CONTROLLER_PATH || error instanceof JujuError);

const major = (version: string): string | undefined => version.split('.')[0];

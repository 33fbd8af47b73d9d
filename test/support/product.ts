import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Output } from '@stallwatch/gateway';
import { openStore } from '@stallwatch/store';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { freePort, launch, ROOT, scratchDirectory, type Launched } from '../servers/process.ts';
import { runInProcess } from './inProcess.ts';
import { serve } from './serve.ts';

export { ROOT };
const BIN = join(ROOT, 'bin', 'stallwatch.js');

type Strings = Record<string, string>;
type Given = { env?: Strings; input?: string | Buffer };

/** The built command, in a directory of its own, with none of this machine's settings. */
export class Product {
  #scratch = scratchDirectory();
  #started: Launched[] = [];
  #served?: { stop(): Promise<void> };
  path = this.#scratch.path;
  program = [process.execPath, BIN];
  /** A command to run it under. */
  wrapper: string[] = [];
  env = { PATH: process.env.PATH, HOME: this.path, USER: 'tester', TZ: 'UTC' };
  listen?: string;
  url?: string;

  write(name: string, content: unknown) {
    writeFileSync(
      join(this.path, name),
      typeof content === 'string' || Buffer.isBuffer(content)
        ? content
        : JSON.stringify(content, null, 2),
    );
    return name;
  }

  /** Writes stallwatch.yaml, with a free port to listen on. */
  async configure(config: object) {
    this.listen ??= `127.0.0.1:${await freePort()}`;
    this.url = `http://${this.listen}`;
    this.write('stallwatch.yaml', { listen: this.listen, ...config });
    return this;
  }

  /** Sets the wall clock of the processes that get the variables which it gives, running ones too. */
  setClock(offsetMs: number, name = 'clock') {
    const file = join(this.path, name);
    writeFileSync(`${file}.new`, String(offsetMs));
    renameSync(`${file}.new`, file);
    const preload = join(ROOT, 'test/support/steppedClock.js');
    return { NODE_OPTIONS: `--import=${pathToFileURL(preload)}`, CLOCK_OFFSET_FILE: file };
  }

  spawn(args: string[], env: Strings = {}) {
    const [command = '', ...rest] = [...this.wrapper, ...this.program, ...args];
    const handle = launch(command, rest, {
      cwd: this.path,
      env: { ...this.env, ...env },
    });
    this.#started.push(handle);
    return handle;
  }

  /** Runs a command to its end, in the test's own process unless it needs another. */
  command(args: string[], { env, input }: Given = {}) {
    const isOurs = this.wrapper.length === 0 && this.program.at(-1) === BIN;
    const all = { ...this.env, ...env };
    const isReadAtStart =
      all.TZ !== 'UTC' || Object.keys(all).some((key) => key.startsWith('NODE_'));
    if (!isOurs || isReadAtStart) return this.exec(args, { env, input });
    return runInProcess(args, { cwd: this.path, env: all, input });
  }

  /** Runs a command to its end, in a process of its own. */
  async exec(args: string[], { env, input }: Given = {}) {
    const handle = this.spawn(args, env);
    handle.child.stdin.end(input);
    const code = await handle.exited;
    return { code, stdout: handle.stdout, stderr: handle.stderr };
  }

  async json(...args: string[]): Promise<unknown> {
    const { code, stdout, stderr } = await this.command([...args, '--json']);
    if (Number(code) > 1) throw new Error(`exit ${code}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Starts `stallwatch run`, and waits until it is running. */
  async start(args: string[] = [], env: Strings = {}) {
    const handle = this.spawn(['run', ...args], env);
    await handle.until(() => handle.stderr.includes('"Running '));
    return handle;
  }

  /**
   * Runs the services in the test's own process, which costs half as much as `start`. That is still
   * needed for signals, the environment, the page, the routes that have workers, and a second product.
   */
  async serve() {
    return (this.#served = await serve(this.path, this.env));
  }

  async get<Reply>(path: string, headers?: Strings) {
    return (await (await fetch(this.url + path, { headers })).json()) as Reply;
  }

  post(path: string, body: unknown, headers?: Strings) {
    return fetch(this.url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    });
  }

  async alerts(state = 'all') {
    return (await this.get<Output<'alerts'>>(`/v1/alerts?state=${state}&limit=10000`)).items;
  }

  /** Waits until each source has been polled once more, after the call. */
  async polled(handle: Pick<Launched, 'until'>, sources: number) {
    const since = new Date().toISOString();
    await handle.until(async () => {
      const { items } = await this.get<Output<'sources'>>('/v1/sources');
      return items.filter(({ polls }) => (polls?.lastPollAt ?? '') > since).length >= sources;
    });
  }

  async close() {
    await Promise.all(this.#started.map((handle) => handle.stop('SIGKILL')));
    await this.#served?.stop();
    this.#scratch.remove();
  }
}

type Resource = { close(): void | Promise<void> };

/** Set while `sharedByTests` sets up. */
let sharedResources: Resource[] | undefined;

/** Closes `resource` when the test ends, or within `sharedByTests` when the last one has. */
export function during<T extends Resource>(resource: T) {
  if (sharedResources) sharedResources.unshift(resource);
  else onTestFinished(() => resource.close());
  return resource;
}

/** Sets up once for the tests of a file or a `describe`. They find the result in the object that this gives. */
export function sharedByTests(setUp: () => Promise<object>) {
  const shared = {};
  const resources: Resource[] = [];
  beforeAll(async () => {
    sharedResources = resources;
    Object.assign(shared, await setUp().finally(() => (sharedResources = undefined)));
  });
  afterAll(async () => {
    for (const resource of resources) await resource.close();
  });
  return shared;
}

/** Spares each command that follows the opening of the database. No other process can open it meanwhile. */
export const keepOpen = async ({ path }: Product, dataDir = 'stallwatch-data') =>
  during(await openStore({ dataDir: join(path, dataDir) }));

export const quickly = (simulator: { source(): object }, more = {}) => ({
  ...simulator.source(),
  interval: '400ms',
  ...more,
});

export const silent = { debug() {}, info() {}, warn() {}, error() {} };

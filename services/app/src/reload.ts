import { collect } from '@stallwatch/collector';
import { listOf, messageOf, same, UserError } from '@stallwatch/core';
import type { Listener } from '@stallwatch/gateway';
import { Queue, redact, type Environment, type TaskSlot } from '@stallwatch/runtime';
import type { Backend } from './backend.ts';
import { checkExposure, sitesOf, type Config } from './config/index.ts';
import type { Folds } from './folds.ts';
import type { Instance } from './options.ts';
import { listenerSettings, receiversOf, sendersOf, watchersOf } from './parts.ts';

const NEEDS_RESTART = ['listen', 'dataDir', 'kafka', 'clickhouse'] as const;
const SUBJECT = 'configuration';

interface Parts {
  listener: Listener;
  folds: Folds;
  collector: TaskSlot;
}

/** Puts a new configuration into a running instance: all of it, or if any of it is wrong none. */
export class Reloader {
  readonly #queue = new Queue();
  #config: Config;
  #env: Environment = process.env;

  constructor(
    private readonly instance: Instance,
    private readonly backend: Backend,
    private readonly parts: Parts,
  ) {
    this.#config = instance.config;
  }

  /** `variables` replace the process's own from now on. */
  reload(variables?: Environment): Promise<{ changed: string[] }> {
    const { logger } = this.instance;
    const { problems } = this.backend.context;
    return this.#queue.run(async () => {
      const env = variables ? { ...process.env, ...variables } : this.#env;
      const apply = await this.#prepare(env).catch((error: unknown) => {
        const text = `The running configuration stays. ${redact(messageOf(error))}`;
        logger.error({}, `Could not reload. ${text}`);
        // Raise it as a problem: whoever sent SIGHUP sees no reply, and the next restart would fail on this file.
        problems.raise({ subject: SUBJECT, kind: 'warning', title: 'could not reload', text });
        throw new UserError(text, { cause: error });
      });
      const changed = await apply();
      problems.clear(SUBJECT);
      logger.info(
        { changed },
        `Reloaded the configuration${changed.length > 0 ? `, with new ${listOf(changed, Infinity)}` : ''}`,
      );
      return { changed };
    });
  }

  /** Does all that can fail, and changes nothing. Returns a function that makes the change. */
  async #prepare(env: Environment): Promise<() => Promise<string[]>> {
    const { instance, backend, parts } = this;
    const { logger } = instance;
    const [old, config] = [this.#config, (await instance.load?.(env)) ?? this.#config];
    const fixed = [
      ...NEEDS_RESTART.filter((key) => !same(old[key], config[key])),
      ...(!old.tls === !config.tls ? [] : ['tls']),
    ];
    if (fixed.length > 0)
      throw new UserError(
        `This change of ${listOf(fixed.map((key) => `\`${key}\``))} needs a restart. Restart, or undo it and reload again.`,
      );
    checkExposure(config);
    const { port } = parts.listener;
    const settings = listenerSettings(config, port);
    const senders = sendersOf(config, settings.externalUrl);
    const checked = await watchersOf(instance, config, env);

    return async () => {
      [this.#config, this.#env] = [config, env];
      if (!same(old.logLevel, config.logLevel)) logger.level = config.logLevel;
      backend.context.sites = sitesOf(config);
      backend.context.receivers = receiversOf(instance, config);
      parts.listener.reconfigure(settings);
      await parts.collector.replace(async (stop) => {
        // Make the watchers again, so that they start from the caches that the old ones saved as they stopped.
        const watchers = await watchersOf(instance, config, env).catch(() => checked);
        await collect({ watchers, log: backend.log, logger }, stop);
      });
      await parts.folds.reconfigure({ config, senders });
      const [before, after]: Record<string, unknown>[] = [old, config];
      return Object.keys({ ...before, ...after }).filter(
        (key) => !same(before?.[key], after?.[key]),
      );
    };
  }
}

import { setTimeout } from 'node:timers/promises';
import { SECOND } from '@stallwatch/core';
import { describeError, isSevere, type Logger, type Problems } from '@stallwatch/runtime';
import { measureProcess, metrics, registry } from '@stallwatch/runtime/metrics';
import type { FastifyInstance } from 'fastify';
import type { Authorizer } from './access.ts';
import { requireAccess } from './app.ts';
import { HttpError } from './httpError.ts';

const PROBE_TIMEOUT = 3 * SECOND;

export interface ProbeOptions {
  /** What the process cannot work without, by name. Each fails if it cannot be reached. */
  probes: Record<string, () => Promise<unknown>>;
  problems: Problems;
  logger: Logger;
}

/** `/healthz`, `/readyz` and `/metrics`, which every service has. */
export function serveHealth(
  app: FastifyInstance,
  { probes, problems, logger }: ProbeOptions,
  authorizer: Authorizer,
): void {
  const checks = Object.entries(probes).map(([name, probe]) => {
    // This route needs no token, so requests share one probe, and the reason goes only to our log.
    let answer: Promise<boolean> | undefined;
    const ask = (): Promise<boolean> =>
      probe()
        .then(
          () => true,
          (error: unknown) => {
            logger.warn({}, `Not ready: ${describeError(error)}`);
            return false;
          },
        )
        .finally(
          () => void setTimeout(SECOND, undefined, { ref: false }).then(() => (answer = undefined)),
        );
    return async (): Promise<string[]> =>
      (await Promise.race([(answer ??= ask()), setTimeout(PROBE_TIMEOUT, false, { ref: false })]))
        ? []
        : [name];
  });

  app.get('/healthz', () => ({ status: 'ok' }));
  app.get('/readyz', async () => {
    const missing = (await Promise.all(checks.map((check) => check()))).flat();
    // This route needs no token, so it gives only a problem's title.
    const severe = problems.list().find(isSevere);
    const why =
      missing.length > 0
        ? `Cannot use the ${missing.join(' or the ')}`
        : severe && `stallwatch ${severe.title}`;
    if (why) throw new HttpError(503, `${why}. Run \`stallwatch doctor\`.`);
    return { status: 'ok' };
  });
  const closed = new AbortController();
  app.addHook('onClose', () => closed.abort());
  metrics.problems(closed.signal, (gauge) => {
    for (const { subject, kind } of problems.list()) gauge.set({ subject, kind }, 1);
  });
  measureProcess();
  app.get('/metrics', requireAccess('read', authorizer), async (_, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
}

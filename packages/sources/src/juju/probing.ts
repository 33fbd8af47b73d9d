import { z } from 'zod';
import { Prober, STANDS_STILL, type Answers, type Probe } from '../probes.ts';
import type { Purpose } from '../source.ts';
import { isMalformed, type Malformed } from '../wire.ts';
import { modelPath, type Controller } from './controller.ts';
import { PROBES, type FullStatus } from './schema.ts';
import type { Session } from './session.ts';
import { namedUnitsIn, unitState } from './units.ts';

const STATUSES_READ = 30;

const storageReply = z.object({
  results: z.tuple([z.object({ result: z.array(z.unknown()).nullish() })]),
});
const historyReply = z.object({
  results: z.tuple([z.object({ history: z.object({ statuses: z.unknown() }) })]),
});

export interface ModelStatus {
  status: FullStatus | Malformed;
  hasStorage: boolean;
  /** This Juju has storage in its status, and could not describe it. */
  storageFailed?: true;
}

type ReadModel = ModelStatus & { uuid: string };

/** Reads the history of units that fail or stand still, and their storage where `FullStatus` has none. */
export class Probing {
  readonly #prober: Prober<typeof PROBES>;

  constructor(
    private readonly controller: Controller,
    purpose: Purpose | undefined,
  ) {
    this.#prober = new Prober(PROBES, purpose);
  }

  read(models: ReadModel[], signal: AbortSignal): Promise<Answers<typeof PROBES>> {
    const troubled = models
      .flatMap((model) =>
        troubledUnitsIn(model.status).map((unit) => ({
          uuid: model.uuid,
          hasStorage: model.hasStorage,
          ...unit,
        })),
      )
      .sort((a, b) => b.since - a.since);
    return this.#prober.round(signal, async (look) => {
      await look(
        'history',
        troubled.map(({ uuid, name, message }) => ({
          key: `${uuid}/${name}`,
          version: message,
          read: this.#ask(uuid, (session, stop) => historyOf(session, name, stop)),
        })),
      );
      await look(
        'storage',
        troubled
          .filter(({ hasStorage, mayBeStorage }) => mayBeStorage && !hasStorage)
          .map(({ uuid }) => ({ key: uuid, read: this.#ask(uuid, storageOf) })),
      );
    });
  }

  #ask(
    uuid: string,
    run: (session: Session, signal: AbortSignal) => Promise<unknown>,
  ): Probe['read'] {
    return (signal) =>
      this.controller.askKept(modelPath(uuid), (session) => run(session, signal), signal);
  }
}

function troubledUnitsIn(
  status: ModelStatus['status'],
): { name: string; message?: string; since: number; mayBeStorage: boolean }[] {
  return namedUnitsIn(isMalformed(status) ? {} : status).flatMap(([name, unit]) => {
    if (isMalformed(unit)) return [];
    const { phase, message, waitsFor, since = 0 } = unitState(unit);
    const isOnItsWay = phase !== 'failed' && Math.abs(Date.now() - since) < STANDS_STILL;
    if (phase === 'running' || phase === 'lost' || isOnItsWay) return [];
    return { name, message, since, mayBeStorage: phase !== 'failed' && !waitsFor };
  });
}

async function historyOf(session: Session, unit: string, signal: AbortSignal): Promise<unknown> {
  const tag = `unit-${unit.replace('/', '-')}`;
  const requests = [{ historyKind: 'unit', tag, filter: { size: STATUSES_READ } }];
  const reply = await session.call('Client', 'StatusHistory', { requests }, signal);
  return historyReply.safeParse(reply).data?.results[0].history.statuses;
}

async function storageOf(session: Session, signal: AbortSignal): Promise<unknown> {
  const reply = await session.call('Storage', 'ListStorageDetails', { filters: [{}] }, signal);
  return storageReply.parse(reply).results[0].result ?? [];
}

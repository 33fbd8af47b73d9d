import { MINUTE } from '@stallwatch/core';
import { tryParseJson } from '@stallwatch/runtime';
import { z } from 'zod';
import { SLOW_LOOP } from '../crashLoops.ts';
import { lastLines } from '../logText.ts';
import { bodyOf, Prober, type Answers, type Probe } from '../probes.ts';
import type { Purpose } from '../source.ts';
import { instant, text } from '../wire.ts';
import type { Api } from './api/api.ts';
import { containersOf, crashIn } from './containers.ts';
import { pathOf } from './lists.ts';
import { neverRan } from './logs.ts';
import { conditionOf, isTrue } from './objects.ts';
import { isUnschedulable, siblingsOf } from './pods.ts';
import { PROBES, type Pod } from './schema.ts';

/** The reasons with which the cluster autoscaler and Karpenter say that a node is coming for a pod. */
const SCALING_UP = ['TriggeredScaleUp', 'Nominated'];
/** A node that has not come by then will not. */
const NODE_COMES_WITHIN = 15 * MINUTE;

const eventsSchema = z.object({ items: z.array(z.object({ reason: text })) });

/** Looks closer at pods that cannot be placed, and with `quoteLogs` at those that have crashed. */
export class Probing {
  readonly prober: Prober<typeof PROBES>;

  constructor(
    private readonly api: Api,
    private readonly quoteLogs: boolean,
    purpose: Purpose | undefined,
  ) {
    this.prober = new Prober(PROBES, purpose);
  }

  /** `now` is by the API server's clock. */
  read(pods: Pod[], now: number, signal: AbortSignal): Promise<Answers<typeof PROBES>> {
    const createdAt = ({ metadata }: Pod): number => instant(metadata.creationTimestamp) ?? 0;
    const troubled = pods
      .filter(
        (pod) =>
          (!pod.metadata.deletionTimestamp && !isTrue(conditionOf(pod, 'Ready'))) ||
          containersOf(pod).some((one) => one.restartCount),
      )
      .sort((a, b) => createdAt(b) - createdAt(a));
    return this.prober.round(signal, async (look) => {
      const unplaced = troubled.filter(
        (pod) => isUnschedulable(pod) && now - createdAt(pod) < NODE_COMES_WITHIN,
      );
      await look(
        'scaleUp',
        unplaced.map((pod) => this.#scaleUp(pod)),
      );
      if (this.quoteLogs)
        await look(
          'log',
          troubled.flatMap((pod) => this.#log(pod, now) ?? []),
        );
    });
  }

  /** Only warnings are watched, and these events are not. Sibling pods share one answer. */
  #scaleUp(pod: Pod): Probe {
    const { namespace, name } = pod.metadata;
    const query = { fieldSelector: `involvedObject.kind=Pod,involvedObject.name=${name}` };
    return {
      key: siblingsOf(pod),
      read: async (signal) => {
        const body = bodyOf(await this.api.get(pathOf('events', namespace), { query, signal }));
        return eventsSchema
          .parse(tryParseJson(body ?? ''))
          .items.some(({ reason }) => SCALING_UP.includes(reason ?? ''));
      },
    };
  }

  #log(pod: Pod, now: number): Probe | undefined {
    const { namespace, name, uid } = pod.metadata;
    const crash = crashIn(pod);
    const isPast =
      crash?.container.state?.running && now - (instant(crash.ending.finishedAt) ?? 0) > SLOW_LOOP;
    if (!crash || !uid || isPast || neverRan(crash.ending)) return undefined;
    const { name: container, state } = crash.container;
    const path = `${pathOf('pods', namespace)}/${encodeURIComponent(name)}/log`;
    const query = { container, tailLines: '20', previous: state?.terminated ? undefined : 'true' };
    return {
      key: uid,
      // Not at each restart, or its alert would have new words each time.
      version: `${container} ${crash.ending.exitCode}`,
      read: async (signal) => {
        const lines = lastLines(bodyOf(await this.api.get(path, { query, signal })) ?? '');
        return lines && !lines.startsWith('unable to retrieve container logs')
          ? { container, text: lines }
          : undefined;
      },
    };
  }
}

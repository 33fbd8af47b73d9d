// Why a unit is not well, from what Juju says of its storage, its relations and its past.
import { listOf, truncate, type Condition, type Observation } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { isMalformed } from '../wire.ts';
import type { FullStatus, History } from './schema.ts';
import { RELATIONS } from './statuses.ts';
import type { AmissStorage } from './storage.ts';
import { applicationOf } from './units.ts';

export interface Surroundings {
  status: FullStatus;
  /** By unit. Unset if it is not known. */
  storage: ReadonlyMap<string, AmissStorage[]> | undefined;
}

type Found = Pick<Observation, 'diagnosis' | 'error'> & { suspect?: 'storage' };

const said = (status: string, info?: string | null): string =>
  info ? `${status}: ${truncate(info, 300)}` : status;

export function diagnose(
  name: string,
  unit: Condition<'replica'>,
  around: Surroundings,
  history: History | undefined,
): Found {
  if (unit.phase === 'running' || unit.phase === 'lost') return {};
  const error = firstError(unit, history);
  const found =
    imagePull(unit) ??
    byStorage(name, unit, around) ??
    byRelations(name, unit, around.status) ??
    beforeTheHook(unit, history);
  return { error, ...found };
}

/** Juju passes the pod's reason on, in words that change between a try and the wait after it. */
function imagePull({ message = '' }: Condition<'replica'>): Found | undefined {
  if (!/ImagePullBackOff|ErrImagePull|OCI image pull error/i.test(message)) return undefined;
  const registry = /image \\?"([\w-]+[.:][\w.:-]+)\//.exec(message)?.[1];
  const error = `Kubernetes cannot pull its image${registry ? ` from ${registry}` : ''}`;
  const text = `${error}. No hook has failed, and the pull is tried again by itself`;
  return { error, diagnosis: { text } };
}

function byStorage(
  name: string,
  unit: Condition<'replica'>,
  around: Surroundings,
): Found | undefined {
  if (unit.phase === 'failed' || unit.waitsFor) return undefined;
  const own = around.storage?.get(name) ?? [];
  // Storage is pending for as long as its machine is, which is then the cause.
  const telling = own.filter(({ message }) => message ?? unit.phase !== 'provisioning');
  if (telling.length > 0) {
    const states = telling.map((one) => `${one.name} is ${said(one.status, one.message)}`);
    return { suspect: 'storage', diagnosis: { text: `Its storage ${listOf(states, 3)}` } };
  }
  if (around.storage || !/^agent initiali[sz]ing$/.test(unit.message ?? '')) return undefined;
  const text =
    'Its agent has yet to run a hook. It first waits for the unit’s storage and fetches the charm, so probably one of those hangs';
  return { suspect: 'storage', diagnosis: { text } };
}

/** A charm that waits for a relation cannot tell that it is suspended, or that the far end is down. */
function byRelations(
  name: string,
  unit: Condition<'replica'>,
  status: FullStatus,
): Found | undefined {
  if (unit.phase !== 'waiting' || unit.waitsFor === 'itself') return undefined;
  const application = applicationOf(name);
  const relations = (status.relations ?? []).flatMap((one) =>
    !isMalformed(one) &&
    ['suspended', 'failed'].includes(meaningOf(RELATIONS, one.status?.status ?? '').phase) &&
    one.endpoints.some((end) => end.application === application)
      ? `its relation ${one.key ?? ''} is ${said(one.status?.status ?? '', one.status?.info)}`
      : [],
  );
  const offers = Object.entries(status['remote-applications'] ?? {}).flatMap(([offer, one]) =>
    !isMalformed(one) &&
    /^(blocked|waiting|error|terminated)$/.test(one.status?.status ?? '') &&
    Object.values(one.relations ?? {}).some((users) => users?.includes(application))
      ? `the offer ${one['offer-url'] || offer} that it uses is ${said(one.status?.status ?? '', one.status?.info)}`
      : [],
  );
  const all = [...relations, ...offers];
  return all.length > 0
    ? { diagnosis: { text: `Possibly the cause: ${listOf(all, 3)}` } }
    : undefined;
}

/** Its statuses since its agent was last idle, which it is not between the tries of a hook that fails. */
const sinceIdle = (history: History = []): History =>
  history.slice(
    history.findLastIndex(({ status }) => status === 'idle' || status === 'active') + 1,
  );

/** Juju shows "hook failed" in place of what the charm last said, which tells how far the hook came. */
function beforeTheHook(
  unit: Condition<'replica'>,
  history: History | undefined,
): Found | undefined {
  if (unit.phase !== 'failed' || !unit.attempt) return undefined;
  const last = sinceIdle(history).findLast(
    ({ kind, status, info }) =>
      kind === 'workload' && status !== 'error' && info && !JUJUS_OWN.test(info),
  );
  return (
    last && { diagnosis: { text: `Its charm’s last word was ${said(last.status, last.info)}` } }
  );
}

const JUJUS_OWN =
  /^(waiting for (machine|container)|installing (agent|charm software)|agent initiali[sz]ing)$/;

/** A hook that fails leaves its unit in a state in which later ones fail too, so the first is the one to look at. */
function firstError(
  { message }: Condition<'replica'>,
  history: History | undefined,
): string | undefined {
  const first = sinceIdle(history).find(({ status, info }) => status === 'error' && info);
  return first?.info && first.info !== message ? first.info : undefined;
}

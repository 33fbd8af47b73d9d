// What the lists and the probes show of why one server is not well.
import { listOf, unique, type Observation } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import { blameIn, idIn, isGeneral, SERVICE_NAMES, volumesOf } from './faults.ts';
import { combined, type Diagnosed, type Finding } from './finding.ts';
import { mayBeUnplaced } from './looks.ts';
import type { Action, Port, Probes } from './probeKinds.ts';
import { useOf } from './quota.ts';
import { isBareMetal, type Server } from './schema.ts';
import type { Unplaced } from './unplaced.ts';

export interface Evidence {
  probes: Probes;
  awaited: Set<string>;
  /** The account sees what only an administrator does, so it can run an administrator's commands. */
  isAdmin: boolean;
  unplaced(): Unplaced;
}

const CRASHED = 6;
const UNSETTLED = /^(error|creating|downloading|attaching|detaching|maintenance)/;

/** Whether its guest has run, and its console may tell what is wrong. Nova refuses one that is on no host, and keeps none of bare metal. */
export function hasConsole(server: Server, isAwaited: boolean): boolean {
  const isReachable = server.hostId && !['UNKNOWN', 'DOWN'].includes(server.host_status ?? '');
  if (!isReachable || isBareMetal(server) || server['OS-EXT-STS:task_state']) return false;
  return server.status === 'ERROR'
    ? Boolean(server['OS-SRV-USG:launched_at'])
    : isAwaited || (server.status === 'ACTIVE' && server['OS-EXT-STS:power_state'] === CRASHED);
}

export function evidenceOf(
  server: Server,
  cloud: Evidence,
): Pick<Observation, 'error' | 'log' | 'diagnosis' | 'detail'> {
  const { id, status, fault } = server;
  const task = server['OS-EXT-STS:task_state'] ?? undefined;
  const isAwaited = cloud.awaited.has(id);
  const log = hasConsole(server, isAwaited)
    ? { name: 'its console', text: lookUp(cloud.probes.console ?? {}, id) || undefined }
    : undefined;
  const isLocked = server.locked || undefined;
  if (status === 'ACTIVE' && !task && !isAwaited) return { log, detail: isLocked && { isLocked } };
  const { diagnosis, detail } = diagnose(server, cloud);
  return {
    error: fault && !isGeneral(fault.message) ? fault.message : undefined,
    log,
    diagnosis,
    detail: {
      ...detail,
      task,
      isAdmin: cloud.isAdmin,
      isLocked,
      isOnMetal: (isBareMetal(server) && Boolean(server.hostId)) || undefined,
      canReboot: status === 'ERROR' && !task && server['OS-SRV-USG:launched_at'] ? true : undefined,
    },
  };
}

function diagnose(server: Server, evidence: Evidence): Diagnosed {
  const { probes } = evidence;
  if (mayBeUnplaced(server)) return combined([evidence.unplaced().explain(server)]);
  return combined([
    ofFault(server, probes),
    ofResize(server),
    ofPorts(server, lookUp(probes.ports ?? {}, server.id)),
    ofVolumes(server, probes),
    ofAction(server, lookUp(probes.action ?? {}, server.id)),
  ]);
}

function ofFault({ status, fault, tenant_id }: Server, probes: Probes): Finding | undefined {
  if (status !== 'ERROR' || !fault) return undefined;
  // Requests that race each other pass the API's check of the quota, and fail the conductor's.
  if (/^Quota exceeded for (cores|instances|ram)/.test(fault.message)) {
    const limits = lookUp(probes.limits ?? {}, tenant_id ?? '');
    return {
      texts: [
        "It would have exceeded its project's quota",
        limits && `The project uses ${useOf(limits)}`,
      ],
      detail: { cause: 'quota' },
    };
  }
  if (isGeneral(fault.message))
    return {
      texts: ['Hosts were found for it, and the build failed on each. Only their logs say why'],
      detail: { cause: 'retries' },
    };
  const blame = blameIn(fault);
  if (!blame) return undefined;
  const { service, isUnanswered } = blame;
  const name = SERVICE_NAMES[service];
  const text =
    service === 'queue'
      ? "A call between Nova's services got no answer: either the message queue lost it, or the service that was called did not reply"
      : isUnanswered
        ? `Nova got no answer from ${name}`
        : `It failed at a step that depends on ${name}`;
  const title = service === 'queue' ? "Calls between Nova's services get no answer" : text;
  return {
    texts: [text],
    // Refusals have as many causes as wordings, and alerts with the same words are one incident anyway.
    shared: isUnanswered ? { key: `unanswered ${service}`, title } : undefined,
    detail: { service, image: idIn(fault, 'image') },
  };
}

const ofResize = (server: Server): Finding | undefined =>
  server.status === 'VERIFY_RESIZE' && !server['OS-EXT-STS:task_state']
    ? {
        texts: ['The move is done, and Nova waits for somebody to confirm or revert it'],
        detail: { cause: 'unconfirmed' },
      }
    : undefined;

function ofPorts({ status }: Server, ports: Port[] = []): Finding | undefined {
  const unbound = ports.find((port) => port['binding:vif_type'] === 'binding_failed');
  if (unbound) {
    const host = unbound['binding:host_id'] || undefined;
    return {
      texts: [`Neutron could not bind its port ${unbound.id}${host ? ` on ${host}` : ''}`],
      detail: { port: unbound.id, portHost: host },
    };
  }
  // The ports of a server that has failed are down because of that.
  const down =
    status === 'ERROR'
      ? undefined
      : ports.find((port) => port.status !== 'ACTIVE' || port.admin_state_up === false);
  if (!down) return undefined;
  const isDisabled = down.admin_state_up === false;
  const aside = status === 'BUILD' && !isDisabled ? ', as any is until its host plugs it in' : '';
  return {
    texts: [`Its port ${down.id} is ${isDisabled ? 'disabled' : down.status} in Neutron${aside}`],
    detail: {
      port: down.id,
      portHost: down['binding:host_id'] || undefined,
      isPortDisabled: isDisabled,
    },
  };
}

function ofVolumes(server: Server, { volume = {} }: Probes): Finding | undefined {
  const statusOf = (id: string): string => lookUp(volume, id)?.status ?? '';
  // A build reserves its volumes at once, so that tells something only at the step that attaches them.
  const isAttaching = server['OS-EXT-STS:task_state']?.endsWith('block_device_mapping');
  const id = volumesOf(server).find(
    (one) => UNSETTLED.test(statusOf(one)) || (isAttaching && statusOf(one) === 'reserved'),
  );
  return id === undefined
    ? undefined
    : {
        texts: [`Cinder says that its volume ${id} is in status ${statusOf(id)}`],
        detail: { volume: id },
      };
}

function ofAction(server: Server, action: Action | undefined): Finding | undefined {
  if (!action) return undefined;
  const { request_id: request, user_id: user, events } = action;
  const steps = (which: Action['events'] = []): string =>
    listOf(
      unique(which?.map(({ event, host }) => (host ? `${event} on ${host}` : event)) ?? []),
      3,
    );
  const asked = `${user ? `User ${user}` : 'Nova itself'} asked for “${action.action}” (${request})`;
  const told = (rest: string): Finding => ({ texts: [asked + rest], detail: { request } });
  const last = steps(events?.slice(0, 1));

  if (server.status !== 'ERROR') {
    const open = steps(events?.filter(({ finish_time }) => !finish_time));
    if (open) return told(`, whose step ${open} has not ended`);
    if (last) return told(`, and nothing has followed ${last}`);
    return told(events ? ', and no service has taken that up' : '');
  }
  const failed = steps(events?.filter(({ result }) => result === 'Error'));
  if (failed) return told(`, which failed at ${failed}`);
  // The step of a build that was aborted says Success. Any other server may have failed outside an action.
  const isCause = !server['OS-SRV-USG:launched_at'] || action.action === 'resetState';
  return isCause ? told(last && `, whose last step was ${last}`) : undefined;
}

import { shortName, type Observation } from '@stallwatch/core';
import { jujuOwner } from '../juju/tags.ts';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp } from '../wire.ts';
import { diagnose, type Region } from './diagnosis.ts';
import { imagesIn } from './images.ts';
import { logOf, scriptsOf } from './logs.ts';
import { explanationOf, bmcErrorOf, type History } from './messages.ts';
import { addRacks, bootRacksOf, racksIn } from './racks.ts';
import type { Data, Machine } from './schema.ts';
import { CONTROLLERS, labelsOf, POWER_STATES, statusOf, type Status } from './statuses.ts';

export function translate(data: Data, reading: ReadingBuilder): void {
  const region: Region = {
    racks: racksIn(data),
    rackId: (id) => reading.id('rack', id),
    images: imagesIn(data),
    probes: data.probes ?? {},
  };
  const { listed, incomplete } = region.images;
  reading.coverage.images = data.bootResources ? listed : undefined;
  reading.coverage.incompleteImages = incomplete.length > 0 ? incomplete : undefined;
  const rackName = (id: string): string =>
    region.racks.get(id)?.hostname ?? lookUp(data.unreadRackNames ?? {}, id) ?? id;
  reading.coverage.seesAll = data.admin ?? undefined;
  reading.coverage.focused = data.focused ?? undefined;
  reading.coverage.hidden = data.hidden?.map((id) => reading.id('machine', id));
  const justMoved = new Set(data.justMoved);
  const models = new Map(
    Object.entries(data.agentNames ?? {}).flatMap(([uuid, ids]) =>
      ids.map((id) => [id, uuid] as const),
    ),
  );
  for (const machine of data.machines) {
    const id = machine.system_id ? reading.id('machine', machine.system_id) : undefined;
    if (!id || isMalformed(machine)) reading.malformed(id);
    else if (reading.wants(id, labelsOf(machine))) {
      const since = instant(lookUp(data.statusSince ?? {}, machine.system_id));
      const history = {
        step: lookUp(data.steps ?? {}, machine.system_id),
        justMoved: justMoved.has(machine.system_id),
        error: lookUp(data.errors ?? {}, machine.system_id),
        failure: lookUp(data.failures ?? {}, machine.system_id),
      };
      const host = addVmHost(reading, machine);
      reading.add({
        id,
        since,
        host,
        recentFailures: lookUp(data.failureEvents ?? {}, machine.system_id),
        traits: traitsOf(machine, rackName),
        ...describe(machine, { history, region, allocatedFor: models.get(machine.system_id) }),
      });
    }
  }
  addRacks(data, reading);
}

/** MAAS names a VM host after the machine that it was deployed on, and says nothing of its health. */
function addVmHost(reading: ReadingBuilder, { pod, zone }: Machine): string | undefined {
  if (!pod) return undefined;
  const [name, ref] = [pod.name, String(pod.id)];
  const hardware = { zone: zone?.name };
  return reading.addHypervisor(ref, {
    name,
    ref,
    hostname: name,
    hardware,
    phase: 'unknown',
    status: 'in use',
  });
}

function describe(
  machine: Machine,
  { history, region, allocatedFor }: { history: History; region: Region; allocatedFor?: string },
): Omit<Observation<'machine'>, 'id'> {
  const identity = {
    role: 'machine',
    kind: 'machine',
    layer: 'hardware',
    name: shortName(machine.hostname),
    ref: machine.system_id,
    instanceId: machine.system_id,
    hostname: machine.fqdn ?? machine.hostname,
  } as const;
  const controller = CONTROLLERS.get(machine.node_type ?? 0);
  if (controller) return { ...identity, phase: 'running', status: controller };

  const status = statusOf(machine);
  const { phase, wanted, released, stallsAfter } = status;
  const powered = withPower(status, machine.power_state || 'unknown');
  const tags = jujuOwner(machine.owner_data);
  return {
    phase: powered.phase,
    ...identity,
    status: powered.status,
    wanted,
    labels: labelsIn(machine),
    ...evidenceOf(machine, status, history, region),
    released: released ?? ((phase === 'offline' && !machine.owner) || undefined),
    stallsAfter,
    bmc: powered.phase === 'stopped' ? { state: 'off' } : unreachableBmc(machine),
    owner:
      machine.owner || tags.scope || allocatedFor
        ? { user: machine.owner ?? undefined, ...tags, scope: tags.scope ?? allocatedFor }
        : undefined,
    image:
      machine.osystem && machine.distro_series
        ? `${machine.osystem}/${machine.distro_series}`
        : undefined,
    hardware: {
      cores: machine.cpu_count ?? 0,
      memoryMiB: machine.memory ?? 0,
      arch: machine.architecture?.split('/')[0],
      tags: machine.tag_names ?? [],
      zone: machine.zone?.name,
      pool: machine.pool?.name,
    },
  };
}

/** Why it is in its status, and what the advice needs to know. */
function evidenceOf(
  machine: Machine,
  status: Status,
  history: History,
  region: Region,
): Partial<Observation<'machine'>> {
  const locked = machine.locked || undefined;
  const { scripts: named, ...explanation } = explanationOf(machine, status, history);
  if (status.asWanted) return { ...explanation, detail: locked && { locked } };

  const { diagnosis, refusal, error, remedy, subnet, ...ending } = diagnose(
    { machine, status, history, message: explanation.message ?? '' },
    region,
  );
  const scripts = scriptsOf(machine, named, region.probes.scripts);
  const log = logOf(machine, { ...ending, scripts });
  const { vlan } = machine.boot_interface ?? {};
  const detail = Object.entries({
    locked,
    scripts,
    remedy,
    subnet,
    endedBy: ending.by,
    endedAt: ending.stage,
    hasNoLog: ending.hasNoLog || undefined,
    rack: bootRacksOf(machine)[0],
    fabric: vlan?.fabric_id ?? undefined,
    vid: vlan?.vid ?? undefined,
  }).filter(([, value]) => value !== undefined);
  return {
    ...explanation,
    diagnosis,
    refusal,
    error,
    log: log && {
      name: log.name,
      text: lookUp(region.probes.log ?? {}, machine.system_id) || undefined,
    },
    detail: detail.length > 0 ? Object.fromEntries(detail) : undefined,
  };
}

/** The rack and the subnet from which it boots. */
function traitsOf(
  machine: Machine,
  rackName: (id: string) => string,
): Observation<'machine'>['traits'] {
  const [rack] = bootRacksOf(machine);
  const subnet = machine.boot_interface?.links?.find((link) => link.subnet)?.subnet?.cidr;
  return rack || subnet
    ? { ...(rack && { rack: rackName(rack) }), ...(subnet && { subnet }) }
    : undefined;
}

/** The power state matters only to a machine that is otherwise well. A Ready one is meant to be off. */
function withPower({ name, phase }: Status, power: string): Pick<Observation, 'phase' | 'status'> {
  const meaning = meaningOf(POWER_STATES, power);
  if (phase === 'running' && meaning.phase === 'stopped')
    return { phase: 'stopped', status: `${name} (powered off)` };
  return meaning.phase === 'unknown' && (phase === 'running' || phase === 'spare')
    ? { phase: 'unknown', status: `${name} (power state ${power})` }
    : { phase, status: name };
}

function labelsIn({
  workload_annotations: annotations,
  tag_names: tags,
  pool,
}: Machine): Observation['labels'] {
  const labels: Record<string, string> = Object.assign({}, annotations);
  if (pool) labels.pool = pool.name;
  for (const tag of tags ?? []) labels[`tag.${tag}`] = 'true';
  return labels;
}

const unreachableBmc = (machine: Machine): Observation<'machine'>['bmc'] =>
  machine.power_state === 'error'
    ? { state: 'unreachable', error: bmcErrorOf(machine) }
    : undefined;

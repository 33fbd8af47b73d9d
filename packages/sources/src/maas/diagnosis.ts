// Why a machine is not well, from its events, its racks, its subnets and the images.
import { listOf, type Observation, type Refusal } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import { endingOf, type Ending } from './failures.ts';
import { imageRefusal } from './images.ts';
import { newestEvent, wasReverted, type History } from './messages.ts';
import { rackFaultOf, stopsDownloads } from './racks.ts';
import type { Data, Links, Machine, Rack } from './schema.ts';
import { bootsFromNetwork, isPast, stageOf, type Stage } from './stages.ts';
import { isUnderWay, type Status } from './statuses.ts';

/** What the rest of the poll says. */
export interface Region {
  racks: Map<string, Rack>;
  /** The id of a rack's own record. */
  rackId(systemId: string): string;
  images: { listed: string[]; incomplete: string[] };
  probes: NonNullable<Data['probes']>;
}

/** `remedy` chooses the advice. */
export type Remedy = 'rack' | 'dhcp' | 'stage' | 'power' | 'subnet' | 'image';

export interface Finding {
  diagnosis?: Observation['diagnosis'];
  refusal?: Refusal;
  remedy?: Remedy;
  /** The subnet that is full. */
  subnet?: number;
}

interface Case {
  machine: Machine;
  status: Status;
  history: History;
  /** As its record has it. */
  message: string;
}

export function diagnose(one: Case, region: Region): Finding & Partial<Ending> {
  const { machine, status, history, message } = one;
  if (wasReverted(machine, status)) return reverted(machine, region);
  if (isUnderWay(status.phase)) return bootsFromNetwork(status.name) ? underWay(one, region) : {};
  if (status.phase !== 'failed') return {};
  const ending = endingOf(message, history.failure);
  return { ...ending, ...(failedScripts(machine, region) ?? failed(one, ending, region)) };
}

const saying = (text: string, remedy?: Remedy): Finding => ({ diagnosis: { text }, remedy });

function underWay(one: Case, region: Region): Finding {
  const { machine, history, message } = one;
  const stage = stageOf(message);
  const fault = networkFault(one, stage, region);
  if (fault) return fault;
  if (history.error) return saying(`It has made no progress since this error: ${history.error}`);
  if (stage !== 'power' || history.justMoved || machine.power_state === 'error') return {};
  return neverBooted(machine, 'It has not asked to boot from the network');
}

function failed(one: Case, { by, stage }: Ending, region: Region): Finding {
  const { machine, status, history, message } = one;
  const { installerStage, lastStep, firstError } = history.failure ?? {};
  if (by === 'image') return lacksImage(firstError || message, region);
  if (!bootsFromNetwork(status.name)) return {};
  switch (by) {
    case 'installer': {
      const where = installerStage
        ? ` in the stage “${installerStage}”`
        : isPast(stage, 'scripts')
          ? ` in or after the step “${lastStep ?? ''}”`
          : '';
      const sequel = newestEvent(machine).includes('Missing boot image')
        ? '. MAAS’s “Missing boot image” came after that, and is not the cause'
        : '';
      return where || sequel
        ? saying(`The installer, curtin, failed${where}${sequel}`, 'stage')
        : {};
    }
    case 'cloud-init':
      return saying('cloud-init failed before the installer had started');
    case 'power':
      return saying(
        'Probably MAAS could not power it on. Suspect its BMC, its power credentials, or the network between the BMC and the rack controller',
        'power',
      );
    case 'timeout':
      return networkFault(one, stage, region) ?? timedOut(one, stage);
    case undefined:
      return {};
  }
}

const SILENCES: Partial<Record<Stage, string>> = {
  pxe: 'It asked to boot from the network, and was not seen to load its kernel',
  ephemeral:
    'It booted from the network, and then never reported to the metadata service. It may have failed to fetch its root image, or to reach MAAS',
  reboot:
    'It was installed, and did not report after its reboot. It may not boot from its disk, or its new network settings may not reach MAAS',
};

function timedOut({ machine, status }: Case, stage: Stage | undefined): Finding {
  if (stage === 'power') return neverBooted(machine, 'It never asked to boot from the network');
  if (stage) return saying(SILENCES[stage] ?? 'It went silent, and reported no error', 'stage');
  return status.name === 'Failed deployment'
    ? saying(
        'It went silent, at a step that is not known. If its events show no PXE boot, suspect DHCP or the rack controller',
        'stage',
      )
    : {};
}

function neverBooted({ boot_interface: nic }: Machine, fact: string): Finding {
  const rival = nic?.vlan?.dhcp_on && nic.vlan.external_dhcp;
  return saying(
    `${fact}. It may not start, may not try that interface first, or may get no answer from DHCP${rival ? `. MAAS has seen another DHCP server on its VLAN, at ${rival}` : ''}`,
    'stage',
  );
}

/** A fault of the machine's own VLAN that would stop it at this stage. */
function networkFault(one: Case, stage: Stage | undefined, region: Region): Finding | undefined {
  const { machine, status, history } = one;
  const vlan = machine.boot_interface?.vlan;
  const hasFailed = status.phase === 'failed';
  if (!vlan || (!stage && !hasFailed)) return undefined;
  const name = vlan.fabric && vlan.name ? ` ${vlan.fabric}/${vlan.name}` : '';
  if (vlan.dhcp_on === false && !vlan.relay_vlan && !vlan.external_dhcp && !isPast(stage, 'power'))
    return {
      remedy: 'dhcp',
      diagnosis: {
        text: `Probably nothing answers its request to boot from the network: MAAS’s DHCP is off on its VLAN${name}, and MAAS has seen no other DHCP server there`,
        shared: { key: `no dhcp${name}`, title: `DHCP is off on VLAN${name}` },
      },
    };

  // It is null if its racks worked when it failed, and unset if that was not seen.
  const then = history.failure?.rackFault;
  const rack = then === undefined ? rackFaultOf(machine, region.racks) : then;
  // A machine that has booted needs no more DHCP or TFTP, but it still reports and downloads through its rack.
  if (!rack || (!stopsDownloads(rack.fault) && isPast(stage, 'pxe'))) return undefined;
  const fact = `the rack controller ${rack.name} ${rack.fault}, and no other serves its VLAN${name}`;
  const text = !hasFailed
    ? `Probably it is held up because ${fact}`
    : then
      ? `The probable cause, as things stood when it timed out: ${fact}`
      : `At present ${fact}. If that was so before it timed out, it is the probable cause`;
  const title = `Machines cannot boot from the network: ${rack.name} ${rack.fault}`;
  return { remedy: 'rack', diagnosis: { text, shared: { key: region.rackId(rack.id), title } } };
}

/** The list of images decides whether MAAS's "Missing boot image" is to be believed. */
function lacksImage(words: string, { images }: Region): Finding {
  const refusal = imageRefusal(words.slice(0, 2000));
  const image = refusal?.type === 'image' && !refusal.lacks ? refusal.image : undefined;
  if (!image || !images.listed.includes(image) || images.incomplete.includes(image))
    return { refusal };
  return {
    remedy: 'image',
    diagnosis: {
      text: `MAAS lists the image ${image}. Unless that was imported after the failure, the rack controller had yet to fetch it, or it lacks this machine’s architecture or kernel`,
      shared: { key: `image ${image}`, title: `Machines cannot boot ${image}, which MAAS lists` },
    },
  };
}

function failedScripts({ system_id: id }: Machine, { probes }: Region): Finding | undefined {
  const scripts = (lookUp(probes.scripts ?? {}, id) ?? []).map(
    ({ name, status, exit, disk }) =>
      `${name} ${status.toLowerCase()}${disk ? ` on ${disk}` : ''}${exit ? ` with exit status ${exit}` : ''}`,
  );
  return scripts.length > 0 ? saying(`The script ${listOf(scripts)}`) : undefined;
}

/** The subnets from which MAAS takes an address when it deploys the machine. */
export function subnetsOf(
  machine: Machine,
  interfaces: Region['probes']['interfaces'],
): { id: number; cidr: string }[] {
  const all: { links?: Links }[] = lookUp(interfaces ?? {}, machine.system_id) ?? [];
  return [machine.boot_interface, ...all]
    .flatMap((nic) => nic?.links ?? [])
    .flatMap(({ mode, subnet }) =>
      mode === 'auto' && typeof subnet?.id === 'number' ? { id: subnet.id, cidr: subnet.cidr } : [],
    );
}

function reverted(machine: Machine, { probes }: Region): Finding {
  const fact = 'A deployment was asked for, and MAAS gave it up at once';
  const full = subnetsOf(machine, probes.interfaces).find(
    ({ id }) => lookUp(probes.subnet ?? {}, String(id))?.num_available === 0,
  );
  if (!full)
    return saying(
      `${fact}. Its event blames the BMC, as it does whatever stops the start, such as a subnet that was full`,
      'power',
    );
  return {
    remedy: 'subnet',
    subnet: full.id,
    diagnosis: {
      text: `${fact}, probably because its subnet ${full.cidr} has no free address. MAAS logs that as a fault of the BMC`,
      shared: { key: `subnet ${full.cidr}`, title: `Subnet ${full.cidr} has no free address` },
    },
  };
}

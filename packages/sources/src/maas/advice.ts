// What to run for a diagnosis, and what each stage of a boot depends on.
import { shell, type Dependency, type Steps, type Target } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import type { Remedy } from './diagnosis.ts';
import { bootsFromNetwork, stageOf, type Stage } from './stages.ts';

const AS_ADMINISTRATOR = '  # as an administrator';

/** MAAS answers 403 to anybody else. */
export const asAdministrator = (command: string | undefined): string | undefined =>
  command && command + AS_ADMINISTRATOR;

/** MAAS lists racks only to an administrator, and lets anybody read one. */
const readRack = ({ record: { detail } }: Target): string | undefined =>
  detail?.rack
    ? shell`maas $PROFILE rack-controller read ${String(detail.rack)}`
    : asAdministrator('maas $PROFILE rack-controllers read');

const onVlan = (verb: string, { record: { detail } }: Target): string | undefined =>
  detail?.fabric === undefined || detail.vid === undefined
    ? undefined
    : shell`maas $PROFILE vlan ${verb} ${String(detail.fabric)} ${String(detail.vid)}`;

/** A machine's TFTP, PXE and HTTP requests are logged only at this level. */
const requests = ({ ref }: Target): string =>
  shell`maas $PROFILE events query id=${ref} level=DEBUG limit=20`;

const queryPower = ({ ref }: Target): string =>
  shell`maas $PROFILE machine query-power-state ${ref}`;

const networkBoot = (target: Target): Dependency => ({
  name: 'network boot: DHCP, TFTP or the rack controller',
  steps: [requests(target), readRack(target), onVlan('read', target)],
});

const metadata = (target: Target): Dependency => ({
  name: 'the metadata service, or the way to it through the rack controller',
  steps: [requests(target), readRack(target)],
});

/** Setting up the disks and running scripts need nothing that machines share. */
const NEEDS: Partial<Record<Stage, (target: Target) => Dependency>> = {
  power: networkBoot,
  pxe: networkBoot,
  ephemeral: metadata,
  image: (target) => ({
    name: 'the rack controller, from which the image is fetched',
    steps: [readRack(target)],
  }),
  configure: () => ({
    name: 'the package archive, or the proxy to it',
    steps: ['maas $PROFILE package-repositories read'],
  }),
  reboot: metadata,
};

export function dependencyOf(target: Target): Dependency | undefined {
  const { kind, phase, status, stage, detail } = target.record;
  if (kind !== 'machine' || !bootsFromNetwork(status)) return undefined;
  const needsOf = (name = ''): Dependency | undefined => lookUp(NEEDS, name)?.(target);
  if (phase !== 'failed') return needsOf(stageOf(stage));
  const endedAt = detail?.endedAt?.toString();
  switch (detail?.endedBy) {
    case 'power':
      return {
        name: 'the rack controller, or its way to the BMCs',
        steps: [queryPower(target), readRack(target)],
      };
    case 'timeout':
      return endedAt
        ? needsOf(endedAt)
        : {
            ...networkBoot(target),
            name: 'network boot (DHCP, TFTP or the rack controller), or the metadata service',
          };
    // The installer reported its own failure, so the machine has booted and reaches MAAS.
    case 'installer':
      return endedAt === 'image' || endedAt === 'configure' ? needsOf(endedAt) : undefined;
    default:
      return undefined;
  }
}

const ADVICE: Record<Remedy, (target: Target) => Steps> = {
  rack: (target) => [readRack(target)],
  stage: (target) => dependencyOf(target)?.steps ?? [],
  power: (target) => [queryPower(target)],
  image: (target) => ['maas $PROFILE boot-resources read', readRack(target)],
  dhcp(target) {
    const update = onVlan('update', target);
    return [
      onVlan('read', target),
      update &&
        `# If MAAS should serve DHCP there, and it has a dynamic range: ${update} dhcp_on=true primary_rack=RACK_ID${AS_ADMINISTRATOR}`,
    ];
  },
  subnet({ record: { detail } }) {
    const id = String(detail?.subnet);
    return [
      shell`maas $PROFILE subnet statistics ${id} include_ranges=true`,
      '# Release a machine there, or shrink a reserved or dynamic range. Then deploy it again',
    ];
  },
};

export const advise = (target: Target): Steps | undefined =>
  lookUp(ADVICE, String(target.record.detail?.remedy))?.(target);

import { groupBy, type Refusal } from '@stallwatch/core';
import { isMalformed, lookUp } from '../wire.ts';
import type { Data } from './schema.ts';

const BOOT_LOADER = /^(pxelinux|grub)/;

/** MAAS lists an uploaded image by its bare name, and a machine has it as `custom/NAME`. */
export const imagesAmong = (
  resources: Data['bootResources'],
): { id?: number | null; name: string }[] =>
  (resources ?? [])
    .flatMap((resource) =>
      isMalformed(resource) || BOOT_LOADER.test(resource.name) ? [] : resource,
    )
    .map(({ id, name }) => ({ id, name: name.includes('/') ? name : `custom/${name}` }));

/** An image has a resource for each architecture and kernel. It is incomplete if all of them are. */
export function imagesIn({ bootResources, probes }: Data): {
  listed: string[];
  incomplete: string[];
} {
  const byName = groupBy(imagesAmong(bootResources), ({ name }) => name);
  const listed = [...byName.keys()].sort();
  const incomplete = listed.filter((name) =>
    byName
      .get(name)
      ?.every(({ id }) => lookUp(probes?.image ?? {}, String(id))?.complete === false),
  );
  return { listed, incomplete };
}

const qualify = (series: string): string => (series.includes('/') ? series : `ubuntu/${series}`);

const quotedIn = (choices = ''): string[] =>
  [...choices.matchAll(/'([^',]+)'/g)].map(([, name = '']) => name);

/** Reads any of the ways in which MAAS says that it lacks an image, a kernel or an architecture. */
export const imageRefusal = (message: string, wantedArch?: string): Refusal | undefined =>
  missingImage(message) ?? missingArchitecture(message, wantedArch) ?? missingKernel(message);

function missingImage(message: string): Refusal | undefined {
  const [, invalid, choices] =
    /'([^']+)' is not a valid distro_series\.\s*(?:It should be one of: ([^\]]*))?/.exec(message) ??
    [];
  const [, os, booted] = /Missing boot image ([\w-]+)\/[^/]+\/[^/]+\/([\w-]+)/.exec(message) ?? [];
  const image =
    invalid ??
    (os && booted && `${os}/${booted}`) ??
    /([\w./-]+) is not a supported operating system/.exec(message)?.[1];
  if (!image) return undefined;
  const isBareSystem = message.includes(`${image} is not a supported operating system.`);
  const available = quotedIn(choices);
  return { type: 'image', image: isBareSystem ? image : qualify(image), available };
}

/** MAAS knows only the architectures that it has images for. Refusing an allocation, it names none. */
function missingArchitecture(message: string, wanted: string | undefined): Refusal | undefined {
  const [, invalid, choices] =
    /'([^']+)' is not a valid architecture\.\s*(?:It should be one of: ([^\]]*))?/.exec(message) ??
    [];
  if (!invalid && !message.includes('Architecture not recognised')) return undefined;
  const lacks = { part: 'architecture', name: invalid ?? wanted } as const;
  return { type: 'image', lacks, available: quotedIn(choices) };
}

function missingKernel(message: string): Refusal | undefined {
  const [, kernel, named] =
    /([\w.-]+) is not available for ([\w.-]+\/[\w.-]+) on/.exec(message) ?? [];
  const [, series, oldest] =
    /([\w./-]+) has no kernels avail[ai]ble(?: which meet min_hwe_kernel\(([^)]+)\))?/.exec(
      message,
    ) ?? [];
  const image = named ?? series;
  if (!image) return undefined;
  const name = kernel ?? (oldest && `${oldest} or newer`);
  return { type: 'image', image: qualify(image), lacks: { part: 'kernel', name }, available: [] };
}

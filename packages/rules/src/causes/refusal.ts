import { listOf, unique, type Refusal, type Machine, type Site } from '@stallwatch/core';
import { refuserOf } from '../commands.ts';
import { quote, sentences } from '../wording.ts';
import { explainConstraints } from './constraints.ts';

/** Why the provider would not give `machine` an instance: our reading, or else the vendor's words. */
export function explainRefusal(site: Site, machine: Machine): string | undefined {
  const { refusal } = machine;
  switch (refusal?.type) {
    case 'constraints':
      return explainConstraints(site, refusal.constraints, refuserOf(site, machine)?.provider);
    case 'image':
      if (refusal.lacks) return missingPart(site, refusal);
      return missingImage(refusal.image ?? machine.image, [refusal.available, knownImages(site)]);
    case 'fault':
      return sentences(`The provider failed the build: ${refusal.text}`);
    case 'quota':
      return sentences(`The project is over quota, so no server was made: ${refusal.text}`);
    case 'floating-ip':
      return sentences(
        `The server was built, then deleted because it got no floating IP: ${refusal.text}`,
      );
    case undefined:
      return sentences(quote(site, machine), absentImage(site, machine));
  }
}

/** A guess for trouble that names no cause: the provider lacks the image that `machine` needs. */
export function absentImage(site: Site, { image }: Machine): string | undefined {
  const images = knownImages(site);
  if (!image || images.length === 0 || images.includes(image)) return undefined;
  return `Possibly the cause: it needs the image ${image}, and the provider has only ${listOf(images, 10)}`;
}

function missingImage(image: string | undefined, lists: string[][]): string | undefined {
  const available = lists.find((list) => list.length > 0)?.filter((other) => other !== image) ?? [];
  return sentences(
    image ? `The provider has no usable image for ${image}` : 'The provider lacks the image',
    available.length > 0 && `It has ${listOf(available, 10)}`,
  );
}

function missingPart(
  site: Site,
  { lacks, image, available }: Extract<Refusal, { type: 'image' }>,
): string | undefined {
  if (lacks?.part === 'architecture') {
    return sentences(
      `The provider has no image for ${lacks.name ? `the architecture ${lacks.name}` : 'that architecture'}`,
      available.length > 0 && `It has images for ${listOf(available, 10)}`,
    );
  }
  const images = knownImages(site);
  return sentences(
    `The provider has no ${lacks?.name ? `kernel ${lacks.name}` : 'usable kernel'} for ${image ?? 'the image'}`,
    images.length > 0 && image && !images.includes(image)
      ? `It lacks that image too, and has ${listOf(images, 10)}`
      : 'Import such a kernel, or change the one that the machine asks for',
  );
}

const knownImages = (site: Site): string[] =>
  unique([...site.sources.values()].flatMap(({ coverage }) => coverage?.images ?? [])).sort();

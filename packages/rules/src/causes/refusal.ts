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
      return (
        incompleteImage(site, refusal.image) ??
        (refusal.lacks
          ? missingPart(site, refusal)
          : missingImage(refusal.image ?? machine.image, [refusal.available, knownImages(site)]))
      );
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
  if (image && incompleteImages(site).includes(image))
    return `Possibly the cause: it needs the image ${image}, which the provider has yet to download in full`;
  if (!image || images.length === 0 || images.includes(image)) return undefined;
  return `Possibly the cause: it needs the image ${image}, and the provider has only ${listOf(images, 10)}`;
}

/** A guess for a deployment that never began, where nothing says which image it wanted. */
export function anyIncompleteImage(site: Site): string | undefined {
  const images = incompleteImages(site);
  return images.length > 0
    ? `If it is for ${listOf(images, 10)}, the provider refuses it, having yet to download that in full`
    : undefined;
}

/** A provider lists such an image like any other, and refuses it as if only a kernel were missing. */
const incompleteImage = (site: Site, image: string | undefined): string | undefined =>
  image && incompleteImages(site).includes(image)
    ? `The provider lists the image ${image}, and has yet to download it in full. Let the import finish, or start it again.`
    : undefined;

function missingImage(image: string | undefined, lists: string[][]): string | undefined {
  const available = lists.find((list) => list.length > 0) ?? [];
  if (image && available.includes(image))
    return `The provider could not use the image ${image}, though it lists that now.`;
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

const incompleteImages = (site: Site): string[] =>
  unique([...site.sources.values()].flatMap(({ coverage }) => coverage?.incompleteImages ?? []));

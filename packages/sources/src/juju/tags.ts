import { z } from 'zod';
import { text } from '../wire.ts';

/** The marks that Juju leaves on an instance, as MAAS owner data or as Nova metadata. */
export const jujuTagsSchema = z.object({
  'juju-controller-uuid': text,
  'juju-model-uuid': text,
  'juju-machine-id': text,
});

export function jujuOwner(tags: z.infer<typeof jujuTagsSchema> | null | undefined): {
  controller?: string;
  model?: string;
  machine?: string;
} {
  return {
    controller: tags?.['juju-controller-uuid'] ?? undefined,
    model: tags?.['juju-model-uuid'] ?? undefined,
    machine: tags?.['juju-machine-id']?.replace(/-machine-(\d+)$/, '/$1'),
  };
}

import { z } from 'zod';
import { text } from '../wire.ts';
import type { Observation } from '@stallwatch/core';

/** The marks that Juju leaves on an instance, as MAAS owner data or as Nova metadata. */
export const jujuTagsSchema = z.object({
  'juju-controller-uuid': text,
  'juju-model-uuid': text,
  'juju-machine-id': text,
});

export function jujuOwner(
  tags: z.infer<typeof jujuTagsSchema> | null | undefined,
): NonNullable<Observation<'machine'>['owner']> {
  const machine = tags?.['juju-machine-id']?.replace(/-machine-(\d+)$/, '/$1');
  return {
    controller: tags?.['juju-controller-uuid'] ?? undefined,
    scope: tags?.['juju-model-uuid'] ?? undefined,
    scopeName: machine?.split('/')[0],
    machine,
  };
}

import { z } from 'zod';
import { jujuTagsSchema } from '../juju/tags.ts';
import { flag, lenient, text } from '../wire.ts';

/** This leaves out `updated`, which changes when nothing else has, and `user_data`, which holds passwords. */
export const serverSchema = z.object({
  id: z.string().min(1),
  status: z.string(),
  /** Absent from the stub of a server whose cell is down. */
  name: text,
  created: text,
  tenant_id: text,
  'OS-EXT-STS:task_state': text,
  'OS-EXT-AZ:availability_zone': text,
  /** Only an administrator sees the host's name. Its id is a hash, which differs between projects. */
  'OS-EXT-SRV-ATTR:host': text,
  hostId: text,
  host_status: text,
  image: z.union([z.object({ id: text }), z.string()]).nullish(),
  metadata: jujuTagsSchema.nullish(),
  /** A malformed fault is dropped, so that the server's ERROR status is still seen. */
  fault: z.object({ message: z.string(), created: text }).nullish().catch(undefined),
});
export type Server = z.infer<typeof serverSchema>;

/** All that Nova gives of a server whose cell is down. */
export const isStub = ({ status, name }: Server): boolean => status === 'UNKNOWN' && !name;

export const dataSchema = z.object({
  servers: z.array(lenient(serverSchema, 'id')),
  allProjects: flag,
  region: text,
});
export type Data = z.infer<typeof dataSchema>;

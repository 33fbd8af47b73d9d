// The other services that a fault of Nova's can name. The words are those of nova/exception.py and of the clients.
import type { Server } from './schema.ts';

export const SERVICE_NAMES = {
  queue: 'the message queue or the conductor',
  database: 'the database',
  placement: 'Placement',
  keystone: 'Keystone',
  cinder: 'Cinder',
  neutron: 'Neutron',
  glance: 'Glance',
};
export type ServiceName = keyof typeof SERVICE_NAMES;

/** The first that fits counts. A fault may be only an exception's name, or only an address with the service's port. */
const PATTERNS: [ServiceName, RegExp][] = [
  [
    'queue',
    /MessagingTimeout|MessageDeliveryFailure|waiting for a reply to message|\bAMQP|rabbit/i,
  ],
  ['database', /\bDB(Connection|Deadlock|Error)|mysql|OperationalError|QueuePool limit/i],
  ['cinder', /cinder|:8776\b/i],
  ['neutron', /neutron|:9696\b/i],
  ['glance', /glance|:9292\b/i],
  ['placement', /\bplacement|:8778\b|ResourceProvider|Allocation(Update|Delete|Move)Failed/i],
  ['keystone', /keystone(?!auth)|:5000\b|\/v3\/auth\/tokens/i],
  ['cinder', /\bvolume [\da-f]{8}-|Invalid ?volume|Volume(Not|Attach|Limit|Size)|block device/i],
  [
    'neutron',
    /Virtual ?Interface|allocate the network|fixed IP|PortBinding|\bport (id )?[\da-f]{8}-|number of ports|\bNetwork [\da-f]{8}-/i,
  ],
  ['glance', /\bimage [\da-f]{8}-|\bImage(NotFound|NotActive|NotAuthorized|Unacceptable)/i],
];

const UNANSWERED =
  /Connection to \w+ host|ConnectionFail|ConnectFailure|ConnectTimeout|DBConnection|Unable to (establish connection|communicate)|(Can't|Lost) connect|Request to \S+ timed out|Service Unavailable|Bad Gateway|Gateway Time-?out|HTTP 50[234]/i;

export interface Blame {
  service: ServiceName;
  /** It did not answer, as against refusing this one request. */
  isUnanswered: boolean;
}

export function blameIn(fault: Server['fault']): Blame | undefined {
  if (!fault) return undefined;
  const [service] = PATTERNS.find(([, pattern]) => pattern.test(fault.message)) ?? [];
  return (
    service && { service, isUnanswered: service === 'queue' || UNANSWERED.test(fault.message) }
  );
}

/** The id that follows this noun in a fault. */
export const idIn = (fault: Server['fault'], noun: 'volume' | 'image'): string | undefined =>
  new RegExp(String.raw`\b${noun} ([\da-f]{8}-[\da-f-]{27})`, 'i').exec(fault?.message ?? '')?.[1];

/** A failed build loses its attachments, so its volume may be named only in its fault. */
export function volumesOf(server: Server): string[] {
  const named = idIn(server.fault, 'volume');
  const attached = server['os-extended-volumes:volumes_attached']?.map(({ id }) => id) ?? [];
  return named ? [named] : attached.slice(0, 3);
}

/** This says only that each host failed for some reason of its own. */
export const isGeneral = (message: string): boolean =>
  /^Exceeded maximum number of retries\. Exhausted all hosts/.test(message);

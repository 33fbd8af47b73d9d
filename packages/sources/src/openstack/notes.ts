import type { Resource } from '@stallwatch/core';

export const NO_PORT = 'it has no port on any network';

export const isPlaced = ({ host, detail }: Resource): boolean => Boolean(host ?? detail?.isOnMetal);

/** Completes "This alert ends when", for trouble that only a person can end. */
export function ending(record: Resource): string | undefined {
  if (record.role === 'component') return endingOfComponent(record);
  if (record.role !== 'machine') return undefined;
  const { phase, status, flaw, wanted } = record;
  // Nova refuses to reboot or rebuild a server that has never run.
  if (phase === 'failed')
    return isPlaced(record)
      ? 'the server is deleted or, if it has run before, is ACTIVE again after a hard reboot or a rebuild'
      : 'the server is deleted';
  if (status === 'VERIFY_RESIZE') return 'the resize is confirmed or reverted';
  if (flaw?.text === NO_PORT) return 'the server is given a port, or is stopped or deleted';
  if (flaw) return 'the server runs again, as after a hard reboot, or is stopped or deleted';
  return phase === 'stopped' && wanted === 'up'
    ? 'the server is started, shelved or deleted'
    : undefined;
}

/** The row of a host that was renamed or removed stays down until somebody deletes it. */
function endingOfComponent({ kind, phase, detail = {} }: Resource): string | undefined {
  if (kind === 'quota') return 'the project has room for a server of the smallest flavor';
  if (!detail.host) return detail.binary ? 'a compute service is both enabled and up' : undefined;
  return phase === 'lost'
    ? 'it reports again or, if its host was renamed or is gone for good, its entry is deleted'
    : undefined;
}

export const caution = ({ role, phase, detail }: Resource): string | undefined =>
  role === 'component' && phase === 'lost' && detail?.binary === 'nova-conductor'
    ? 'Compute hosts report through a conductor, so without one they all look down'
    : undefined;

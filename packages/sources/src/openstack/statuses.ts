// What each of OpenStack's words says of a server, a host or a service.
import type { Meaning } from '../meaning.ts';

const each = (meaning: Meaning, ...words: string[]): Record<string, Meaning> =>
  Object.fromEntries(words.map((word) => [word, meaning]));

const setAside = (asWanted: string): Meaning => ({ phase: 'stopped', wanted: 'stopped', asWanted });

/** A server's `status`. One that an orchestrator counts on has an alert even where this says `asWanted`. */
export const SERVER_STATUSES: Record<string, Meaning> = {
  BUILD: { phase: 'provisioning' },
  ACTIVE: { phase: 'running', asWanted: 'it runs' },
  ERROR: { phase: 'failed' },
  // The status does not tell who turned it off, so `wanted` is left to its last action and its host's past.
  SHUTOFF: { phase: 'stopped', asWanted: 'a person stopped it, or it powered itself off' },
  PAUSED: setAside('a person paused it'),
  SUSPENDED: setAside('a person suspended it'),
  ...each(setAside('a person shelved it'), 'SHELVED', 'SHELVED_OFFLOADED'),
  RESCUE: { phase: 'waiting', wanted: 'stopped', asWanted: 'a person is repairing it' },
  SOFT_DELETED: { phase: 'offline', asWanted: 'a person deleted it, and can still restore it' },
  DELETED: { phase: 'gone', asWanted: 'a person deleted it' },
  UNKNOWN: { phase: 'unknown' },
  ...each({ phase: 'operating' }, 'REBOOT', 'HARD_REBOOT', 'PASSWORD', 'REBUILD', 'MIGRATING'),
  ...each({ phase: 'operating' }, 'RESIZE', 'VERIFY_RESIZE', 'REVERT_RESIZE'),
};

/** A server's `task_state`. The steps of a build also occur outside one, as when a server is unshelved. */
export const TASK_STATES: Record<string, Meaning> = {
  // There is no DELETING status: a server that is being deleted stays ACTIVE.
  ...each({ phase: 'removing' }, 'deleting', 'soft-deleting'),
  ...each(
    { phase: 'operating' },
    ...['scheduling', 'networking', 'block_device_mapping', 'spawning', 'restoring'],
    ...['powering-off', 'powering-on', 'pausing', 'unpausing', 'suspending', 'resuming'],
    ...['rescuing', 'unrescuing', 'updating_password', 'migrating'],
    ...['rebooting', 'reboot_pending', 'reboot_started'],
    ...['rebooting_hard', 'reboot_pending_hard', 'reboot_started_hard'],
    ...['resize_prep', 'resize_migrating', 'resize_migrated', 'resize_finish'],
    ...['resize_confirming', 'resize_reverting'],
    ...['rebuilding', 'rebuild_block_device_mapping', 'rebuild_spawning'],
    ...['image_snapshot', 'image_snapshot_pending', 'image_pending_upload'],
    ...['image_uploading', 'image_backup'],
    ...['shelving', 'shelving_image_pending_upload', 'shelving_image_uploading'],
    ...['shelving_offloading', 'unshelving'],
  ),
};

/** The API gives a `power_state` as a number, and the clients' tables as one of these words. */
export const POWER_WORDS: Record<string, string> = {
  0: 'NOSTATE',
  1: 'RUNNING',
  3: 'PAUSED',
  4: 'SHUTDOWN',
  6: 'CRASHED',
  7: 'SUSPENDED',
};

/** What the hypervisor says of a server that is ACTIVE. Had a person paused or stopped it, it would not be ACTIVE. */
export const POWER_STATES: Record<string, Meaning> = {
  RUNNING: { phase: 'running', asWanted: 'it runs' },
  ...each({ phase: 'failed' }, 'NOSTATE', 'PAUSED', 'SHUTDOWN', 'CRASHED', 'SUSPENDED'),
};

/** A server's `host_status`. Nova says MAINTENANCE of a disabled host whether or not it reports. */
export const HOST_STATUSES: Record<string, Meaning> = {
  UP: { phase: 'running', asWanted: 'it reports' },
  UNKNOWN: { phase: 'lost' },
  DOWN: { phase: 'lost' },
  MAINTENANCE: { phase: 'offline', asWanted: 'a person disabled it' },
  '': { phase: 'unknown', asWanted: 'the server has no host, or the account may not see it' },
};

/** The `status` of one of Nova's or Cinder's services. */
export const SERVICE_STATUSES: Record<string, Meaning> = {
  enabled: { phase: 'running', asWanted: 'its state tells the rest' },
  disabled: { phase: 'offline', asWanted: 'a person disabled it' },
  // A compute service whose cell is down.
  UNKNOWN: { phase: 'unknown' },
};

/** The `state` of a service that is enabled. */
export const SERVICE_STATES: Record<string, Meaning> = {
  up: { phase: 'running', asWanted: 'it reports' },
  down: { phase: 'lost' },
};

/** Neutron has flags where the others have words. These are the words that `admin_state_up` and `alive` stand for. */
export const agentState = (isEnabled: boolean, isAlive: boolean) => ({
  status: isEnabled ? 'enabled' : 'disabled',
  state: isAlive ? 'up' : 'down',
});

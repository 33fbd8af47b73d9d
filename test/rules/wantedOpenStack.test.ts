import * as tables from '@stallwatch/sources/openstack/statuses';
import { describe, expect, test } from 'vitest';
import { healthyCloud } from '../support/cloud.ts';
import { holdEachChange } from '../support/wanted.ts';

/** The words of Nova 26, Neutron 21 and Cinder 21, each list with its place in their source. */
const WORDS = {
  // nova/api/openstack/common.py: _STATE_MAP and status_from_state
  SERVER_STATUSES: `ACTIVE REBOOT HARD_REBOOT PASSWORD REBUILD MIGRATING RESIZE BUILD SHUTOFF VERIFY_RESIZE
    REVERT_RESIZE PAUSED SUSPENDED RESCUE ERROR DELETED SOFT_DELETED SHELVED SHELVED_OFFLOADED UNKNOWN`,
  // nova/objects/fields.py: InstanceTaskState
  TASK_STATES: `scheduling block_device_mapping networking spawning image_snapshot image_snapshot_pending
    image_pending_upload image_uploading image_backup updating_password resize_prep resize_migrating
    resize_migrated resize_finish resize_reverting resize_confirming rebooting reboot_pending reboot_started
    rebooting_hard reboot_pending_hard reboot_started_hard pausing unpausing suspending resuming powering-off
    powering-on rescuing unrescuing rebuilding rebuild_block_device_mapping rebuild_spawning migrating deleting
    soft-deleting restoring shelving shelving_image_pending_upload shelving_image_uploading shelving_offloading
    unshelving`,
  // nova/objects/fields.py: InstancePowerState, whose places in ALL are the numbers
  POWER_STATES: 'NOSTATE RUNNING PAUSED SHUTDOWN CRASHED SUSPENDED',
  POWER_WORDS: '0 1 3 4 6 7',
  // nova/objects/fields.py: HostStatus, of which the last is empty
  HOST_STATUSES: 'UP DOWN MAINTENANCE UNKNOWN ',
  // nova/api/openstack/compute/services.py: _get_service_detail, and cinder/api/contrib/services.py: index.
  // Neutron's agents have two flags in their place: neutron/db/agents_db.py, _make_agent_dict
  SERVICE_STATUSES: 'enabled disabled UNKNOWN',
  SERVICE_STATES: 'up down',
};

test.each(Object.entries(WORDS))('%s has every word that the API can give', (name, words) => {
  expect(Object.keys(tables[name]).sort()).toEqual(words.split(/\s+/).sort());
});

const withStranger = (table) => Object.entries({ ...table, 'a-new-word': {} });

const changesOf = (what, table, apply) =>
  withStranger(table).map(([word, { asWanted }]) => ({
    name: `${what} ${word || '(empty)'}`,
    asWanted,
    apply: (s, pick) => apply(s, pick, word),
  }));

const servers = (s) => [...s.openstack.servers.values()];
const powerNumber = (word) =>
  Number(Object.keys(tables.POWER_WORDS).find((key) => tables.POWER_WORDS[key] === word) ?? 9);

const statuses = changesOf('status', tables.SERVER_STATUSES, (s, pick, word) =>
  s.openstack.set(pick(servers(s)).id, word),
);

const ofServers = [
  ...changesOf('task', tables.TASK_STATES, (s, pick, task) =>
    s.openstack.set(pick(servers(s)).id, 'ACTIVE', { task }),
  ),
  ...changesOf('power state', tables.POWER_STATES, (s, pick, word) => {
    pick(servers(s))['OS-EXT-STS:power_state'] = powerNumber(word);
  }),
  ...changesOf('host status', tables.HOST_STATUSES, (s, pick, word) => {
    const { hostId } = pick(servers(s));
    s.tamper = (source, data) => {
      for (const one of source === 'openstack' ? data.servers : [])
        if (one.hostId === hostId) one.host_status = word;
      return data;
    };
  }),
  { name: 'no port', apply: (s, pick) => void (pick(servers(s)).addresses = {}) },
];

const ofServices = [
  ...changesOf('service status', tables.SERVICE_STATUSES, (s, pick, word) => {
    pick(s.openstack.services).status = word;
  }),
  ...changesOf('service state', tables.SERVICE_STATES, (s, pick, word) => {
    pick(s.openstack.services).state = word;
  }),
  ...[true, false].flatMap((isEnabled) =>
    [true, false].map((alive) => {
      const { status, state } = tables.agentState(isEnabled, alive);
      return {
        name: `agent ${status} and ${state}`,
        asWanted: (isEnabled ? tables.SERVICE_STATES[state] : tables.SERVICE_STATUSES[status])
          .asWanted,
        apply: (s, pick) =>
          Object.assign(pick(s.openstack.agents), { admin_state_up: isEnabled, alive }),
      };
    }),
  ),
];

/** Polls of the other sources would only make this slower. */
function polling(s, sources) {
  const { poll } = s;
  return Object.assign(s, { poll: () => poll.call(s, sources) });
}

describe('a cloud alone', () => {
  holdEachChange(
    (size) => polling(healthyCloud({ size }), ['openstack']),
    [...statuses, ...ofServers, ...ofServices],
  );
});

describe('a cloud under Juju', () => {
  // Juju was not told that its machine was stopped, rescued or deleted.
  const counted = statuses.map((change) =>
    /ACTIVE/.test(change.name) ? change : { ...change, asWanted: undefined },
  );
  // Tasks all go the same two ways, so the steps of a longer one, such as `resize_prep`, are not tried again.
  holdEachChange(
    (size) => polling(healthyCloud({ size, underJuju: true }), ['juju', 'openstack']),
    [...counted, ...ofServers.filter(({ name }) => !/^task .*_/.test(name))],
  );
});

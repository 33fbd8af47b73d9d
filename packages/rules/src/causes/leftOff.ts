import {
  count,
  machinesOf,
  Subject,
  unique,
  workOn,
  type Domain,
  type Machine,
  type Site,
} from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Finding } from '../rule.ts';
import { says, sentences } from '../wording.ts';

const SHOWN = 5;

/** The guests that did not start again with their hypervisor. One that was off on purpose is not wanted up. */
export const guestsLeftOff = (site: Site, host: Domain): Machine[] =>
  host.backSince === undefined
    ? []
    : machinesOf(site, host).filter(({ phase, wanted }) => phase === 'stopped' && wanted === 'up');

/** The outage is not over for them, so the hypervisor's alert goes on. */
export function backWithoutGuests(site: Site, host: Domain, off: Machine[]): Finding {
  const shown = off.slice(0, SHOWN);
  return {
    about: host,
    evidence: [host, ...shown],
    since: Math.min(...off.map(({ since }) => since)),
    covers: {
      rules: ['instance-missing', 'agent-lost', 'not-as-wanted'],
      only: off.map(({ subject }) => subject).sort(),
    },
    cause: () => ({ key: host.id, strength: 'own', title: `Hypervisor ${host.name} went down` }),
    explain() {
      const guests = off.flatMap((one) => Subject.of(site, one) ?? []);
      const work = guests.flatMap((guest) => [guest.lead, ...workOn(site, guest)]);
      return {
        summary: `Hypervisor ${host.name} is back, with ${count(off.length, 'machine')} left off.`,
        cause: sentences(
          ...unique(shown.map((one) => says(site, one))),
          'They ran until the host went down, and nobody stopped them',
        ),
        suggestion: [
          ...shown.map((one) => commentedOut('If it should be on', command(site, one, 'powerOn'))),
          '# This alert ends when each of them is started, shelved or deleted',
        ],
        affected: unique(work.map(({ name }) => name)),
      };
    },
  };
}

import { machinesOf, type Domain, type Machine, type Site, type Subject } from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Finding } from '../rule.ts';
import { quote, says, sentences, title } from '../wording.ts';

/** Whether it did not start again with its hypervisor. One that was off on purpose is not wanted up. */
export const isLeftOff = ({ phase, wanted }: Machine): boolean =>
  phase === 'stopped' && wanted === 'up';

export const guestsLeftOff = (site: Site, host: Domain): Machine[] =>
  machinesOf(site, host).filter(isLeftOff);

/** No orchestrator says that it is wanted, but it ran until its host went down. */
export function leftOff(site: Site, subject: Subject, guest: Machine): Finding {
  if (guest.waitsFor === 'a person') return wantedOn(site, subject, guest);
  const host = site.hostName(guest) ?? 'its hypervisor';
  return {
    about: guest,
    since: guest.since,
    cause: () => ({
      key: `left off by ${guest.host ?? guest.source}`,
      strength: 'named',
      title: `Machines did not start again with ${host}`,
    }),
    explain: () => ({
      summary: `${title(site, subject)} did not start again with ${host}: ${says(site, guest)}.`,
      cause: sentences(
        quote(site, guest),
        'It went off with its host, and nobody was seen to stop it',
      ),
      suggestion: [
        command(site, guest, 'history'),
        commentedOut('If it should be on', command(site, guest, 'powerOn')),
      ],
      endsWhen: 'it is started, shelved or deleted',
    }),
  };
}

/** Its own source says that it should be up, so nothing shows that its host is to blame. */
const wantedOn = (site: Site, subject: Subject, machine: Machine): Finding => ({
  about: machine,
  since: machine.since,
  explain: () => ({
    summary: `${title(site, subject)} should be up, but ${says(site, machine)}.`,
    cause: sentences(quote(site, machine)),
    suggestion: [commentedOut('If it should be on', command(site, machine, 'powerOn'))],
  }),
});

// A verdict on the hosts, in words.
import { count, listOf, plain, truncate } from '@stallwatch/core';
import { inWords, type Demand } from './demand.ts';
import type { Finding } from './finding.ts';
import type { Host, Verdict } from './verdictSchema.ts';

export interface Asked {
  demand: Demand;
  flavor?: string;
  /** The verdict is from soon after the failure. */
  isFresh: boolean;
  /** It is of all hosts, and not only of those that have servers. */
  isWhole: boolean;
  /** One of the hosts that were away, if it is up again. */
  back?: Host;
}

export function findingOf(verdict: Verdict, asked: Asked): Finding {
  const { cause, zone, need, largest, hosts = [] } = verdict;
  const { flavor, isFresh, back } = asked;
  if (cause === 'fits') return fits(verdict, asked);
  const fact = factOf(verdict, asked);
  const inState = (wanted: Host['state']): string | undefined =>
    hosts.find(({ state }) => state === wanted)?.name;
  // Hosts that are full are so for every flavor, whereas each size that none has is a mistake of its own.
  const what = cause === 'lacking' ? need : need?.name;
  const isSpecial = cause === 'full' && need && !/^(VCPU|MEMORY_MB|DISK_GB)$/.test(need.name);
  return {
    texts: [
      need && flavor ? `${fact}, which flavor ${flavor} asks for` : fact,
      need && largest ? `The largest has ${inWords(need, largest)}` : undefined,
      isSpecial && 'Either all of it is in use, or no host offers it',
      !isFresh && cause !== 'lacking' && 'That is the cause if it was so when this build failed',
      back && `Host ${back.name} takes servers again`,
    ],
    shared: { key: JSON.stringify([cause, zone, what]), title: truncate(fact, 200) },
    detail: back
      ? { cause: 'mended' }
      : { cause, flavor, zone, disabled: inState('disabled'), forcedDown: inState('forced down') },
  };
}

function factOf(verdict: Verdict, { demand, isWhole, back }: Asked): string {
  const { cause, zone, need, hosts = [], count: total = 0 } = verdict;
  const where = zone ? ` in zone ${zone}` : '';
  if (cause === 'no host') return `There is no compute host${where}`;
  if (need) return `No host${where} has ${inWords(need)}${cause === 'full' ? ' free' : ''}`;
  if (cause === 'full')
    return `No one host${where} has ${listOf(demand.needs.map((one) => inWords(one)))} free at once`;

  const which = `${where}${cause === 'hosts away' ? '' : ' with room for it'}${isWhole ? '' : ' that is seen'}`;
  const is = back ? 'was' : 'is';
  const why = ({ reason }: Host): string => truncate(plain(reason ?? ''), 100);
  const [only] = hosts;
  if (only && total === 1)
    return `The only host${which}, ${only.name}, ${is} ${only.state}${only.reason ? `: ${why(only)}` : ''}`;
  const each = hosts.map(
    (one) => `${one.name} ${is} ${one.state}${one.reason ? ` (${why(one)})` : ''}`,
  );
  const more = total > hosts.length ? [`${total - hosts.length} more`] : [];
  return `None of the ${total} hosts${which} ${is} both enabled and up: ${listOf([...each, ...more], Infinity)}`;
}

/** Placement has room, so the refusal was one of the scheduler's filters, which no API shows. */
function fits({ count: total = 0 }: Verdict, { demand, flavor = '', isFresh }: Asked): Finding {
  const filters = listOf(demand.filters);
  return {
    texts: [
      `Afterwards, ${count(total, 'host')} had room for it`,
      isFresh
        ? `Unless that had just changed, one of the scheduler's filters refused it, as for ${filters ? `its flavor's ${filters}, ` : ''}a server group or its image's properties`
        : 'That may not have been so when this build failed',
    ],
    shared: filters
      ? { key: `filters ${filters}`, title: `Nova finds no host for flavor ${flavor}` }
      : undefined,
    detail: { cause: 'fits', flavor },
  };
}

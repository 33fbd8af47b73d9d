import { isCountedOn, MINUTE, Subject, type Machine, type Site } from '@stallwatch/core';
import { isLeftOff, leftOff } from '../causes/leftOff.ts';
import { sameLoss } from '../causes/shared.ts';
import { aliveDespiteBmc, bmcFault } from '../causes/power.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { quote, says, sentences, title, vendor } from '../wording.ts';

export const instanceMissing: Rule = {
  name: 'instance-missing',
  critical: true,
  after: 5 * MINUTE,
  check(subject, site) {
    const machine = subject.wantedBy;
    const instance = subject.powerWitness;
    if (!instance) return undefined;
    if (!machine) return isLeftOff(instance) ? leftOff(site, subject, instance) : undefined;
    const reported = isCountedOn(site, subject, instance) && fateOf(site, instance, machine);
    const fate = reported === 'powered off' && aliveDespiteBmc(subject) ? undefined : reported;
    if (!fate) return doubt(site, subject, { machine, instance });

    // A provider also stops listing a machine that it has made one of its own controllers.
    const isAlive = machine.phase === 'running' || subject.agent('running') !== undefined;
    const isOnlyUnlisted = instance.phase === 'gone' && isAlive;
    // Heartbeats overruled the BMC until they were missed, so date the trouble from when they stopped and not from now.
    const silent = instance.bmc && fate === 'powered off' ? subject.agent('lost') : undefined;
    return {
      about: machine,
      witnesses: [machine, instance],
      since: silent && Math.max(silent.since, instance.since),
      attempt: fate === 'powered off' ? 'power' : 'release',
      cause: () => sameLoss(site, machine),
      explain: () => ({
        summary: `${vendor(site, machine)} counts on ${title(site, subject)}, but ${says(site, instance)}.`,
        cause: isOnlyUnlisted
          ? sentences(
              `Its agent still reports, so the machine may be running outside the control of ${vendor(site, instance)}, or out of the account’s sight`,
            )
          : sentences(
              `The instance was ${fate}, and ${vendor(site, machine)} was not told`,
              instance.phase === 'offline' && quote(site, instance),
            ),
        suggestion: [
          command(site, instance, 'history') ?? command(site, machine, 'inspect'),
          isOnlyUnlisted ? undefined : remedy(site, { machine, instance }),
        ],
      }),
    };
  },
};

interface Pair {
  machine: Machine;
  instance: Machine;
}

const remedy = (site: Site, { machine, instance }: Pair): string | undefined =>
  instance.phase === 'stopped'
    ? commentedOut('If it should be on', command(site, instance, 'powerOn'))
    : commentedOut('If it is gone for good', command(site, machine, 'remove'));

/**
 * The instance of a lost machine looks healthy if its BMC has stopped answering, or if somebody has
 * deployed it since its release. That keeps an alert open, and is too little to open one.
 */
function doubt(site: Site, subject: Subject, { machine, instance }: Pair): Finding | undefined {
  const mayBeReused = !subject.provider()?.owner?.scope;
  const mayBeOff = instance.bmc?.state === 'unreachable' && !subject.agent('running');
  if (machine.phase !== 'lost' || !(mayBeReused || mayBeOff)) return undefined;
  const forUser = mayBeReused && instance.owner?.user ? ` for ${instance.owner.user}` : '';
  return {
    about: machine,
    witnesses: [machine, instance],
    attempt: mayBeReused ? 'release' : 'power',
    tentative: 'doubtful',
    explain: () => ({
      summary: `${vendor(site, machine)} counts on ${title(site, subject)}, but ${mayBeReused ? says(site, instance) + forUser : 'it is probably still off'}.`,
      cause: mayBeReused
        ? `The instance was released and taken again, and ${vendor(site, machine)} was not told.`
        : sentences('The instance was powered off', bmcFault(instance)),
      suggestion: [
        command(site, instance, 'history') ?? command(site, machine, 'inspect'),
        mayBeReused ? remedy(site, { machine, instance }) : command(site, instance, 'queryPower'),
      ],
    }),
  };
}

function fateOf(site: Site, instance: Machine, machine: Machine): string | undefined {
  if (instance.phase === 'gone') return 'deleted';
  if (instance.released) return 'released';
  if (instance.phase === 'stopped') return 'powered off';
  const owner = instance.owner?.scope;
  // A scope's id ends with its UUID. Looking the scope up would make the engine track a read for every healthy machine.
  if (!owner || machine.scope?.endsWith(owner)) return undefined;
  const scope = site.get(machine.scope, 'scope');
  const reused = scope?.uuid && scope.uuid !== owner && machine.instanceId === instance.instanceId;
  return reused ? `released and given to another ${scope.kind}` : undefined;
}

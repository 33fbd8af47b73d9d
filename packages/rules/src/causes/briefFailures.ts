import {
  count,
  DAY,
  HOUR,
  key,
  listOf,
  Subject,
  unique,
  type Machine,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import { amongTwins } from '../comparison/twins.ts';
import { sameTrait } from '../comparison/traits.ts';
import type { Finding, Rule } from '../rule.ts';
import { providerFailed } from '../rules/providerFailed.ts';
import { workloadFailed } from '../rules/workloadFailed.ts';
import { kindOf, says, sentences, title } from '../wording.ts';
import { whatItSays } from './replicas.ts';

export const FEWEST = 3;

/** Failures that were each over before their alert was due, and that add up. */
export function briefFailures(site: Site, subject: Subject): Finding | undefined {
  const hardware = subject.hardware();
  const node = subject.machines.find(({ layer }) => layer === 'node');
  if (subject.isMachine)
    return (hardware && inARow(site, hardware)) ?? (node && onNode(site, node));
  if (subject.lead.kind === 'hypervisor') return onHypervisor(site, subject.lead);
  return subject.is('replica') || subject.workload ? again(site, subject) : undefined;
}

/** When each failure began that was over within the rule's deadline, give or take a poll. */
function briefOnes(site: Site, record: Resource, rule: Rule): number[] {
  const deadline = deadlineOf(site, rule);
  const longest = deadline + Math.min(deadline, site.sources.get(record.source)?.nextInMs ?? 0);
  return site.memory
    .of(record.subject, 'failure')
    .flatMap(({ from, to }) => (to && to - from <= longest ? from : []));
}

/** No failure counts for a rule that is turned off. */
function deadlineOf(site: Site, rule: Rule): number {
  const { after, enabled = true } = site.policy.rules[rule.name] ?? {};
  return enabled ? (typeof after === 'number' ? after : rule.after) : -Infinity;
}

/** Those of `times` in the hour up to the last, until it has been calm for as long. */
function lately(site: Site, times: number[]): number[] {
  if (times.length < FEWEST) return [];
  const last = Math.max(...times);
  return site.isPast(last + HOUR)
    ? []
    : times.filter((time) => last - time <= HOUR).sort((a, b) => a - b);
}

/** Hardware that is released as soon as it fails, and so is picked again. One deployment that works clears it. */
function inARow(site: Site, machine: Machine): Finding | undefined {
  if (site.memory.of(machine.subject, 'failure').length < FEWEST) return undefined;
  const cameUpAt = site.memory.of(machine.subject, 'success').at(-1)?.from ?? 0;
  const times = briefOnes(site, machine, providerFailed).filter((from) => from > cameUpAt);
  const isOut = machine.phase === 'offline' || machine.phase === 'gone';
  if (times.length < FEWEST || isOut || site.isPast(Math.max(...times) + DAY)) return undefined;
  return {
    about: machine,
    since: times[0],
    evidence: [machine],
    covers: { rules: [] },
    explain: () => ({
      summary: `${machine.name} has failed ${times.length} times in a row, and is taken up again each time.`,
      cause: sentences('Each failure was cleared almost at once', `${says(site, machine)} now`),
      suggestion: [
        command(site, machine, 'history'),
        commentedOut('To take it out of service', command(site, machine, 'quarantine')),
      ],
      endsWhen: 'it comes up, is taken out of service, or has not failed for a day',
      affected: [],
    }),
  };
}

/** A unit that fails and heals, or a periodic job of which now and then a run fails. */
function again(site: Site, subject: Subject): Finding | undefined {
  const { lead } = subject;
  const failures = site.memory.of(lead.subject, 'failure');
  if (failures.length < FEWEST) return undefined;
  const runs = site.memory.of(lead.subject, 'run').filter(({ to }) => to);
  const finished = subject.parts('workload', 'finished').map(({ since }) => since);
  const succeededAt = [...runs.map(({ to = 0 }) => to), ...finished];
  // A run stays failed for ever. It was brief if a later one soon succeeded, unless it was final and so alerted at once.
  const isMadeGood = (from: number): boolean =>
    succeededAt.some((at) => at > from && at - from <= deadlineOf(site, workloadFailed));
  const wasFinal = (run: string): boolean =>
    subject.records.some(({ id, parent, final }) => final && (id === run || parent === run));
  const times = lately(
    site,
    lead.role === 'replica'
      ? briefOnes(site, lead, workloadFailed)
      : failures.flatMap(({ record, from }) => (!wasFinal(record) && isMadeGood(from) ? from : [])),
  );
  if (times.length < FEWEST) return undefined;
  const failed = subject.parts('replica').findLast(({ attempt, message }) => attempt && message);
  return {
    about: lead,
    since: times[0],
    wellSince: lead.health === 'well' ? times.at(-1) : undefined,
    tentative: lead.health === 'well' ? undefined : 'doubtful',
    covers: { rules: [] },
    cause: () => ({
      key: `fails again ${lead.role === 'replica' ? (lead.parent ?? '') : lead.id}`,
      strength: 'words',
      title: `${(lead.role === 'replica' && site.get(lead.parent)?.name) || lead.name} fails now and then`,
    }),
    explain: () => ({
      summary: `${kindOf(lead)} ${title(site, subject)} has failed ${times.length} times within an hour.`,
      cause: sentences(
        'Each time it healed too soon for an alert of its own',
        whatItSays(site, failed),
      ),
      suggestion: [
        command(site, lead, 'history') ?? command(site, lead, 'inspect'),
        command(site, failed ?? lead, 'logs'),
      ],
      affected: [],
      extent: times.length,
    }),
  };
}

/** Replicas that crash on one node, and whose replacements work on others, so that no workload lacks any for long. */
function onNode(site: Site, node: Machine): Finding | undefined {
  const all = site.withKey(key.failedOn(node.id), 'replica');
  if (all.length < FEWEST || node.phase !== 'running' || node.cordoned) return undefined;
  const crashed = all.filter((replica) => {
    const workload = Subject.of(site, replica);
    return workload?.lead.health === 'well' && amongTwins(site, workload, replica)?.place === node;
  });
  const times = lately(
    site,
    crashed.map(({ since }) => since),
  );
  if (times.length < FEWEST) return undefined;
  const shown = crashed.filter(({ since }) => times.includes(since));
  const cause = sameTrait(
    site,
    { noun: 'node', name: node.name, key: node.id, source: node.source, place: node },
    'Work fails',
  );
  return {
    about: node,
    since: times[0],
    covers: { rules: [] },
    cause: () => cause,
    explain: () => ({
      summary: `${count(times.length, 'replica')} failed on ${node.name} within an hour, and work on other nodes.`,
      cause: sentences(...shown.slice(-2).map((one) => whatItSays(site, one))),
      suggestion: [command(site, shown.at(-1), 'logs'), ...(cause.remedy ?? [])],
      affected: unique(shown.map(({ name }) => name)),
      extent: times.length,
    }),
  };
}

function onHypervisor(site: Site, host: Resource): Finding | undefined {
  // The memory tells nobody when it changes. This lookup does, whenever a guest fails or stops being failed.
  const failing = site.withKey(key.failedOn(host.id));
  const times = lately(site, briefOnes(site, host, providerFailed));
  if (times.length < FEWEST || host.phase === 'offline') return undefined;
  return {
    about: host,
    since: times[0],
    covers: { rules: [] },
    cause: () => ({
      key: `guests fail ${host.source}`,
      strength: 'words',
      title: 'Machines keep failing',
    }),
    explain: () => ({
      summary: `Machines on hypervisor ${host.name} have failed ${times.length} times within an hour.`,
      cause: sentences(
        'Each was deleted or retried too soon for an alert of its own',
        failing.length > 0 &&
          `Failed now: ${listOf(
            failing.map(({ name }) => name),
            3,
          )}`,
      ),
      suggestion: [command(site, host, 'inspect')],
      affected: [],
      extent: times.length,
    }),
  };
}

import { MINUTE } from '@stallwatch/core';
import { isInstanceUp } from '../causes/power.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, title, vendor } from '../wording.ts';
import { hostUpSince } from '../causes/liveness.ts';

export const agentNeverStarted: Rule = {
  name: 'agent-never-started',
  critical: true,
  after: 15 * MINUTE,
  check(subject, site) {
    const machine = subject.orchestrator('provisioning');
    if (!machine?.instanceId || machine.agent === 'connected') return undefined;
    const instance = subject.provider();
    const up = instance ? isInstanceUp(subject) : machine.agent === 'awaited';
    const hostUp = hostUpSince(site, machine);
    if (!up || hostUp === undefined) return undefined;
    // A machine adopted long after its instance came up has not been waiting all that time.
    const upSince = machine.agent === 'awaited' ? machine.since : undefined;
    const agent = subject.agent();
    const hasFailedInit = agent?.checks?.['cloud-init'] === 'error';
    return {
      about: machine,
      witnesses: instance ? [machine, instance] : [machine],
      since: upSince && Math.max(upSince, instance?.since ?? 0),
      progress: { at: hostUp },
      cause: () =>
        hasFailedInit
          ? { key: 'cloud-init', strength: 'words', title: 'cloud-init fails' }
          : undefined,
      explain() {
        return {
          summary: `${title(site, subject)} is up, but its ${vendor(site, machine)} agent has never connected.`,
          cause:
            agent &&
            sentences(
              agent.message
                ? `Its last heartbeat says ${agent.message}`
                : 'It has sent heartbeats, so it booted',
              hasFailedInit && 'cloud-init installs the agent, and it failed',
            ),
          guess: hasFailedInit
            ? undefined
            : agent
              ? 'Probably it cannot reach the controller, or cannot download the agent'
              : 'Probably cloud-init failed, or the machine cannot reach the controller',
          suggestion: [
            command(site, instance, 'bootLog') ?? command(site, machine, 'history'),
            '# On the machine: cloud-init status --long && tail -n 50 /var/log/cloud-init-output.log',
          ],
        };
      },
    };
  },
};

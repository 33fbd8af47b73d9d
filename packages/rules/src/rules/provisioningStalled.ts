import { MINUTE, unique } from '@stallwatch/core';
import { sameRefusal, sameWords } from '../causes/shared.ts';
import { explainRefusal } from '../causes/refusal.ts';
import { command, refuserOf } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, says, sentences, title } from '../wording.ts';
import { hostUpSince } from '../causes/liveness.ts';

export const provisioningStalled: Rule = {
  name: 'provisioning-stalled',
  after: 30 * MINUTE,
  timesStages: true,
  check(subject, site) {
    const machine = subject.orchestrator('provisioning');
    const about = machine ?? subject.provider('provisioning');
    const hostUp = about && hostUpSince(site, about);
    if (!about || hostUp === undefined) return undefined;
    const instance = subject.provider();
    const metal = subject.hardware();
    const all = unique([machine, instance, metal].filter((record) => record !== undefined));
    // While the provider deploys, the orchestrator only repeats its messages, warnings included.
    const deploying = [subject.hardware('provisioning'), subject.provider('provisioning')];
    const isDeploying = instance?.phase === 'provisioning' || metal?.phase === 'provisioning';
    const stages = isDeploying ? unique(deploying.flatMap((one) => one ?? [])) : all;
    return {
      about,
      // So the stall is told even while the orchestrator cannot be read.
      witnesses: stages,
      since: Math.max(...stages.map(({ since }) => since)),
      progress: { at: hostUp, stages, isStall: true },
      cause: () => sameRefusal(site, machine) ?? sameWords(site, instance ?? about),
      explain: () => ({
        summary: `${title(site, subject)} makes no progress on its way up: ${all.map((one) => says(site, one)).join(', and ')}.`,
        cause:
          sentences(machine && explainRefusal(site, machine), quote(site, instance)) ??
          `Its last stage was ${about.stage ?? about.status}${all.some(({ diagnosis }) => diagnosis) ? '' : ', and no witness gives a reason'}.`,
        suggestion: [
          refuserOf(site, machine)?.check,
          command(site, metal, 'history'),
          command(site, instance, 'history'),
          command(site, machine, 'history') ?? command(site, about, 'inspect'),
        ],
      }),
    };
  },
};

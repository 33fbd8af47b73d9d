import { MINUTE, type Machine } from '@stallwatch/core';
import { sameRefusal, sameWords } from '../causes/shared.ts';
import { failuresBefore } from '../causes/history.ts';
import { bmcFault } from '../causes/power.ts';
import { explainRefusal } from '../causes/refusal.ts';
import { command, commentedOut, note } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { reasonOf, says, sentences, title, vendor, whereas } from '../wording.ts';

export const providerFailed: Rule = {
  name: 'provider-failed',
  critical: true,
  after: MINUTE,
  check(subject, site) {
    const instance = subject.hardware('failed');
    if (!instance) return undefined;
    const machine = subject.orchestrator();
    const inUse = subject.orchestrator('running', 'lost') ?? subject.agent('running');
    // A failure with a known cause elsewhere says nothing of the hardware.
    const keepsFailing =
      !instance.refusal &&
      !instance.diagnosis?.shared &&
      failuresBefore(site, instance, instance.since) >= 3;
    const quarantine = keepsFailing ? command(site, instance, 'quarantine') : undefined;
    const release = quarantine ? undefined : command(site, instance, 'release');
    return {
      about: instance,
      since: instance.since,
      cause: () => sameRefusal(site, instance) ?? sameWords(site, instance, wordsOf(instance)),
      explain: () => ({
        summary: `${title(site, subject)} has failed: ${says(site, instance)}${whereas(site, machine)}.`,
        cause: sentences(
          reasonOf(site, instance),
          instance.refusal && explainRefusal(site, instance),
          bmcFault(instance),
          machine?.phase === 'provisioning' &&
            `${vendor(site, machine)} has not noticed, and will go on waiting`,
          note(site, instance, 'caution'),
        ),
        suggestion: [
          command(site, instance, 'history'),
          command(site, instance, 'bootLog'),
          commentedOut('Once the cause is mended', command(site, instance, 'retry')),
          inUse
            ? undefined
            : commentedOut(
                'If other machines do not fail like this, take it out of service',
                quarantine,
              ),
          inUse ? undefined : commentedOut('To give it up, once you know why', release),
          inUse
            ? undefined
            : commentedOut(
                `${(release ?? quarantine) ? 'And to' : 'To'} drop the machine that waits for it`,
                command(site, machine, 'remove'),
              ),
        ],
      }),
    };
  },
};

/** Two failures can have the same general message, and differ in the error that came first. */
const wordsOf = ({ status, message = status, error }: Machine): string =>
  error && !message.includes(error) ? `${error}: ${message}` : message;

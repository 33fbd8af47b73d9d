import { MINUTE, reasonFor, type Phase, type Resource, type Site } from '@stallwatch/core';
import { WINDOW } from '../causes/together.ts';
import { cannotBeRead, UNREADABLE_AFTER } from '../causes/unreadable.ts';
import { command, commentedOut, note } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

/** The rule that would tell of a machine that sticks in each phase. */
const STALLS: Partial<Record<Phase, string>> = {
  provisioning: 'provisioning-stalled',
  operating: 'operation-stalled',
  removing: 'removal-stalled',
};

export const componentDown: Rule = {
  name: 'component-down',
  after: 5 * MINUTE,
  check(subject, site) {
    const source = subject.is('source', 'failed');
    if (source) return cannotAnswer(site, source);
    const component = subject.is('component');
    return component?.health === 'unwell' ? down(site, component) : undefined;
  },
};

function down(site: Site, component: Resource<'component'>): Finding {
  const { name, status, message, flaw, source, outage, amissSince: since = 0 } = component;
  const holdsUp = outage?.holdsUp ?? [];
  return {
    about: component,
    since,
    severity: outage ? 'critical' : 'warning',
    covers: {
      rules: [
        ...holdsUp.flatMap((phase) => STALLS[phase] ?? []),
        ...(outage?.mutesHosts ? ['host-down'] : []),
      ],
      during: { from: since - WINDOW, to: since },
    },
    cause: () => ({
      key: `components ${source}`,
      strength: 'words',
      title: `A part of ${vendor(site, component)} source ${source} is down`,
    }),
    explain: () => ({
      summary: `${vendor(site, component)}: ${name} ${component.phase === 'running' ? 'is impaired' : `is ${status}`}.`,
      cause: sentences(
        flaw ? reasonFor(component) : message,
        outage && 'Nothing else does its work',
        outage?.mutesHosts && 'Hypervisors report through it, so they all read as down',
        note(site, component, 'caution'),
      ),
      suggestion: [
        command(site, component, 'inspect'),
        command(site, component, 'logs'),
        commentedOut('Once the cause is mended', command(site, component, 'retry')),
        commentedOut('To keep new work off it', command(site, component, 'quarantine')),
        commentedOut('If it is gone for good', command(site, component, 'remove')),
      ],
      affected: (holdsUp.length > 0 ? site.ofSource(source, 'machine') : [])
        .filter(({ phase }) => holdsUp.includes(phase))
        .map((machine) => machine.name),
    }),
  };
}

/** Nothing there can be seen meanwhile, so this is no later than the alert for any source that cannot be read. */
function cannotAnswer(site: Site, source: Resource<'source'>): Finding | undefined {
  const outage = note(site, source, 'outage');
  if (!outage) return undefined;
  const configured = site.policy.rules['source-unreachable']?.after;
  const unreadable = cannotBeRead(site, source);
  return {
    ...unreadable,
    severity: 'critical',
    after: typeof configured === 'number' ? configured : UNREADABLE_AFTER,
    explain: () => ({
      summary: `${vendor(site, source)} source ${source.name} is down: ${outage}.`,
      cause: sentences('Until that is mended, other trouble there goes unseen', source.message),
      suggestion: [command(site, source, 'diagnose'), ...(unreadable.explain().suggestion ?? [])],
      affected: [],
    }),
  };
}

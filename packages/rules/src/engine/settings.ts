import { matches, type Matchable, type Severity, type Site } from '@stallwatch/core';
import { identify, type Evaluation } from './describe.ts';

export interface Settings {
  enabled: boolean;
  after: number;
  severity: Severity;
}

/** What applies to a finding: the first override that matches, else the rule's configuration, else its defaults. */
export function settingsFor(site: Site, evaluation: Evaluation): Settings {
  const { rule, subject, finding } = evaluation;
  const configured = site.policy.rules[rule.name];
  let identity: Matchable | undefined;
  const override = configured?.overrides?.find(({ match }) =>
    matches(match, (identity ??= identify(site, evaluation))),
  );
  const isCritical = rule.critical && (!subject.isMachine || subject.wantedBy !== undefined);
  const { after, defaultAfter = rule.after } = finding.timing ?? {};
  return {
    enabled: override?.enabled ?? configured?.enabled ?? true,
    after: override?.after ?? after ?? configured?.after ?? defaultAfter,
    severity: override?.severity ?? configured?.severity ?? (isCritical ? 'critical' : 'warning'),
  };
}

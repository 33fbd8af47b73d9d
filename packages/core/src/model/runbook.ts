import type { Alert } from './alert.ts';

/** Encodes what would end a link or begin something else in Markdown, HTML or Slack's markup. */
export const linkable = (url: string): string =>
  // The brackets of an IPv6 host must stay.
  new URL(url).href.replace(
    /[ "'`()<>{}|\\]|(?<!\/\/)\[|(?<!\/\/\[[^\]]*)\]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** The URL that a team gave the alert's rule. Without one, `runbook` names a section of our own. */
export const ownRunbookOf = ({ runbook }: Pick<Alert, 'runbook'>): string | undefined =>
  /^https?:\/\//.test(runbook) ? linkable(runbook) : undefined;

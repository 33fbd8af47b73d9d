import { plain, truncate, type Alert } from '@stallwatch/core';

/** Escapes vendor text, so that it cannot form a link, image, tag, mention or table cell. */
export const md = (text: string): string =>
  plain(text)
    .replace(/[\\`*_[\]<>|#~&]/g, '\\$&')
    .replace(/@|:(?=\/\/)/g, '$&\u200B');

const CAUSE_END = 500;

/** Why an alert is open, in one line. A long cause loses its middle, since an error ends with what went wrong. */
export function causeIn({ cause, summary }: Pick<Alert, 'cause' | 'summary'>): string {
  const text = plain(cause ? `${summary} ${cause}` : summary);
  if (text.length <= 2 * CAUSE_END) return md(text);
  return md(
    `${truncate(text, CAUSE_END)} ${text.slice(-CAUSE_END).replace(/^[\uDC00-\uDFFF]/, '')}`,
  );
}

export const utc = (time: string): string => `${time.slice(0, 19).replace('T', ' ')} UTC`;

export const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** Shell commands in a fence that nothing in them can close, or nothing if there are none. */
export function codeBlock(commands: string | null | undefined, language = 'sh'): string[] {
  const fence = '`'.repeat(
    Math.max(3, ...(commands?.match(/`+/g) ?? []).map((run) => run.length + 1)),
  );
  return commands ? [`${fence}${language}\n${commands}\n${fence}`] : [];
}

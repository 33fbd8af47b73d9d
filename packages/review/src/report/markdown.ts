import { plain } from '@stallwatch/core';

/** Escapes vendor text, so that it cannot form a link, image, tag, mention or table cell. */
export const md = (text: string): string =>
  plain(text)
    .replace(/[\\`*_[\]<>|#~&]/g, '\\$&')
    .replace(/@|:(?=\/\/)/g, '$&\u200B');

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

import { plain } from '@stallwatch/core';

/** Escapes vendor text, so that it cannot form a link, image, tag, mention or table cell. */
export const md = (text: string): string =>
  plain(text)
    .replace(/[\\`*_[\]<>|#~&]/g, '\\$&')
    .replace(/@|:(?=\/\/)/g, '$&\u200B');

export const utc = (time: string): string => `${time.slice(0, 19).replace('T', ' ')} UTC`;

export const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

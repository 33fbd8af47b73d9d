import { truncate } from '@stallwatch/core';

const BREAK = '\u200B';

/** The start of a mention, link or template, up to where a zero-width space disables it. */
const LIVE =
  /@|:(?=\/\/)|\bwww\d{0,3}(?=\.)|\b(?:mailto|tel)(?=:)|\.(?=[a-z]{2,}\/[a-z])|\](?=\()|\{(?=\{)/gi;

/**
 * Text that chat services act on even in a code block, or that ends the block. An `@` inside a
 * word, as in `kim@external/prod`, is safe.
 */
const LIVE_IN_CODE = /[<`]|(?<![a-z\d])@|:\/\/|\bwww\d{0,3}\.|\]\(|\{\{/i;

/** Puts an invisible break in whatever a chat service would turn into a mention or a link by itself. */
export const defang = (text: string): string => text.replace(LIVE, (start) => start + BREAK);

/**
 * `defang`, with `<` replaced too: services expand `<!channel>` and `<url|label>` before they apply
 * any escape or code span.
 */
export const inert = (text: string): string => defang(text.replaceAll('<', '‹'));

export const escapeHtml = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export const escapeMarkdown = (text: string): string =>
  inert(text)
    .replace(/[\\`*_~|[\]#>&]/g, '\\$&')
    .replace(/^[-+]/gm, '\\$&');

/** `text` escaped, and cut first if the result would be longer than `limit`. */
export function within(limit: number, text: string, escape: (text: string) => string): string {
  for (let room = limit; ; room = Math.floor(room * 0.8)) {
    const escaped = escape(truncate(text, room));
    if (escaped.length <= limit) return escaped;
  }
}

/**
 * As many commands as fit. A truncated or defanged command could do something else when pasted, so
 * each is shown exactly or not at all.
 */
export function commandsWithin(
  limit: number,
  commands: string[],
  escape = (text: string): string => text,
): string {
  const kept: string[] = [];
  for (const command of commands.filter((one) => !LIVE_IN_CODE.test(one)).map(escape)) {
    if ([...kept, command].join('\n').length > limit) break;
    kept.push(command);
  }
  return kept.join('\n');
}

export const markdownLinks = (links: { label: string; url: string }[]): string =>
  links.map(({ label, url }) => `[${label}](${url})`).join(' · ');

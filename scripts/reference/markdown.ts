export const code = (text: string): string => `\`${text}\``;

export const codeList = (items: readonly string[]): string => items.map(code).join(', ');

/** Descriptions in the code have no final full stop, and those of flags no capital. */
export const sentence = (text: string): string =>
  (text.charAt(0).toUpperCase() + text.slice(1)).replace(/(?<![.])$/, '.').replaceAll('<', '\\<');

export const blocks = (...parts: (string | string[])[]): string =>
  parts.flat().filter(Boolean).join('\n\n');

/** Cells are not padded, so that a change to one row changes one line. No rows give no table. */
export function table(headings: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  return [headings, headings.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}

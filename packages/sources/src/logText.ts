import { stripVTControlCharacters } from 'node:util';
import { plain, truncate } from '@stallwatch/core';
import { redact } from '@stallwatch/runtime';
import { looksSecret, namesSecret } from './likelySecrets.ts';

const LINES = 5;
const MAX_LINE_LENGTH = 240;
/** Of a longer line only the start is looked at, which bounds the work. */
const MAX_LOOKED_AT = 2000;
const MASK = '[masked]';

/** A name, and what shows that its value follows: `token=`, `"password": `, `--api-key `, `the password is `. */
const NAME = /(?<![\w.-])(?:(--?[\w.-]+)[ =]|([\w.-]+)(?:\\?["']?\]? ?(?:=>?|:) ?| is ))/g;
const PRIVATE_KEY = /-----BEGIN[^]*?(-----END[^\n]*|$)/g;

/**
 * The last few lines of a log, as one line that may be quoted. A client calls this as it reads a log, so
 * that nothing else of it is kept.
 */
export function lastLines(log: string): string {
  return stripVTControlCharacters(redact(log.slice(-64 * MAX_LOOKED_AT)))
    .replace(PRIVATE_KEY, MASK)
    .split(/[\r\n]+/)
    .filter((line) => line.trim())
    .slice(-LINES)
    .map((line) => truncate(masked(plain(line.slice(0, MAX_LOOKED_AT))), MAX_LINE_LENGTH))
    .join(' ⏎ ');
}

/** Nothing shows where a secret with spaces ends, so after its name the rest of the line goes. */
function masked(line: string): string {
  const named = [...line.matchAll(NAME)].find(([, flag, name = flag ?? '']) => namesSecret(name));
  const kept = named ? `${line.slice(0, named.index + named[0].length)}${MASK}` : line;
  return kept
    .replace(/(?<=\/\/)[^/\s]*(?=@)|(?<=\b(?:Bearer|Basic) )\S{8,}|(?<=[?&](?:key|sig)=)\S+/gi, '…')
    .replace(/\S+/g, (word) => (isSecret(word) ? MASK : word));
}

const isSecret = (word: string): boolean =>
  looksSecret('', word.replace('//…@', '//').replace(/[\w.-]+\W*(\[masked\]|…)$/, ''));

import { stripVTControlCharacters } from 'node:util';
import { plain, truncate } from '@stallwatch/core';
import { findKnownPhrase, redact, REDACTED } from '@stallwatch/runtime';
import { looksSecret, MASK, namesSecret } from './likelySecrets.ts';

const LINES = 5;
const MAX_LINE_LENGTH = 240;
/** Of a longer line only the start is looked at, which bounds the work. */
const MAX_LOOKED_AT = 2000;
/**
 * Stands for one of our own secrets while a line is masked. It reads as a secret's name, since a password that is
 * itself the word `password` would otherwise hide the name in `db_password=…`.
 */
const OWN_SECRET = 'own_secret_';

const PRIVATE_KEY = /-----BEGIN[^]*?(-----END[^\n]*|$)/g;

/** A name, and what shows that its value follows: `token=`, `"password": `, `'--api-key', `, `<secret>`, `PASSWORD '`. */
const NAMED =
  /(?<![\w.-])(?:(--?[\w.-]+) |([\w.-]+)(?:\\?["']?\]? ?(?:=>?|:) ?|\\?["'], ?|>| is | (?=["'])))/g;

/** Secrets that only their place gives away. */
const PLACED = new RegExp(
  [
    /(?<=\/\/)(?:[^/\s]*|[^/\s:]*:\S*)(?=@)/, // https://user:password@host
    /(?<=\b(?:Bearer|Basic) )\S{8,}/,
    /(?<=[?&](?:key|sig)=)\S+/,
    /(?<=IDENTIFIED (?:WITH \S+ )?BY ).+/,
    /(?<= (?:-u|--user)[ =]?[^\s:]+:)\S+/, // curl
    /(?<=\b(?:mysql|maria)\w* .*-p)\S+/,
    /(?<=:)\S+(?= ?\| ?(?:sudo )?chpasswd)/,
    /(?<=\blogin \S+ (?:password|own_secret_) )\S+/, // .netrc
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

/** What may be kept of a masked stretch. `failed to fetch token: connection refused` has no secret, and says why. */
const ERRORS = [
  ...['connection refused', 'connection reset', 'no such host', 'no route to host', 'timed out'],
  ...['timeout', 'permission denied', 'unauthorized', 'forbidden', 'expired', 'not found'],
  ...['not set', 'missing', 'required', 'invalid'],
];

/**
 * The last few lines of a log, as one line that may be quoted. A client calls this as it reads a log, so
 * that nothing else of it is kept.
 */
export function lastLines(log: string): string {
  const lines = stripVTControlCharacters(redact(log.slice(-64 * MAX_LOOKED_AT), OWN_SECRET))
    .replace(PRIVATE_KEY, MASK)
    .split(/[\r\n]+/)
    .filter((line) => line.trim())
    .slice(-LINES - 1)
    .map((line) => plain(line.slice(0, MAX_LOOKED_AT)));
  return lines
    .map((line, n) => (announcesSecret(lines[n - 1]) ? MASK : masked(line)))
    .slice(-LINES)
    .map((line) => truncate(line.replaceAll(OWN_SECRET, REDACTED), MAX_LINE_LENGTH))
    .join(' ⏎ ');
}

/** In YAML a value can be on the line after its key, or after `name: DB_PASSWORD`. */
const announcesSecret = (line = ''): boolean =>
  namesSecret(
    /(?<![\w.-])([\w.-]+)["']?: ?[|>]?-?$|\bname["']?: ["']?([\w.-]+)["',]*$/
      .exec(line)
      ?.slice(1)
      .join('') ?? '',
  );

/** Nothing shows where a secret with spaces ends, so after its name the rest of the line goes. */
export function masked(line: string): string {
  const named = [...line.matchAll(NAMED)].find(([, flag, name = flag ?? '']) => namesSecret(name));
  const before = line
    .slice(0, named?.index)
    .replace(PLACED, '…')
    .replace(/\S+/g, (word) =>
      looksSecret('', word.replace(/\/\/…@|[\w.-]+[=:]…/, '')) ? MASK : word,
    );
  if (!named) return before;
  const error = findKnownPhrase(line.slice(named.index + named[0].length), ERRORS);
  return `${before}${named[0]}${MASK}${error ? ` ${error}` : ''}`;
}

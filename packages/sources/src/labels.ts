import { looksSecret, namesSecret } from './likelySecrets.ts';

const MAX_LABELS = 50;
/** Without `=`, which ends the key in a matcher such as `label.team=ci`. */
const KEY = /^[^=\p{C}]{1,100}$/u;
const VALUE = /^\P{C}{0,200}$/u;

/** A fleet has few keys, and each is on thousands of records. */
const keyVerdicts = new Map<string, boolean>();

function isSafeKey(key: string): boolean {
  let verdict = keyVerdicts.get(key);
  if (verdict === undefined) {
    if (!KEY.test(key)) return false;
    if (keyVerdicts.size >= 10_000) keyVerdicts.clear();
    verdict = key !== '__proto__' && !namesSecret(key);
    keyVerdicts.set(key, verdict);
  }
  return verdict;
}

/**
 * The labels that may be kept and shown, or undefined if there are none. People put anything in a server's
 * metadata, and labels reach chat. So one that may be a secret is dropped, as is one that is long or not one line.
 */
export function safeLabels(record: Record<string, unknown>): Record<string, string> | undefined {
  const labels: Record<string, string> = {};
  let count = 0;
  // Sorted, so that the same ones are kept in whatever order the vendor lists them.
  for (const key of Object.keys(record).sort()) {
    const given = record[key];
    const value = typeof given === 'number' || typeof given === 'boolean' ? String(given) : given;
    if (typeof value !== 'string' || !isSafeKey(key)) continue;
    if (!VALUE.test(value) || looksSecret(key, value)) continue;
    labels[key] = value;
    if (++count === MAX_LABELS) break;
  }
  return count > 0 ? labels : undefined;
}

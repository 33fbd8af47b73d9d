const MAX_LABELS = 50;
/** Without `=`, which ends the key in a matcher such as `label.team=ci`. */
const KEY = /^[^=\p{C}]{1,100}$/u;
const VALUE = /^\P{C}{0,200}$/u;

const SECRET_WORD =
  /passw(or)?d|passphrase|secret|token(?!i[sz])|credential|bearer|cookie|authorization|webhook|(api|access|private|ssh|auth|licen[cs]e|signing|encryption|routing|master)[-_. ]?key(?![-_. ]?name)/i;
/** These count only as whole words, since `bypass`, `author` and `keyboard` are harmless. */
const SHORT_SECRET_WORD =
  /(^|[^a-z])(pass|pwd?|psk|creds?|auth|jwt|dsn|salt|otp)([^a-z]|$)|[-_.]key$/;

const SECRET_SHAPE = new RegExp(
  [
    /-----BEGIN|PRIVATE KEY/,
    /\/\/[^/\s]*@|[^\s:/]:[^\s:/]+@/, // https://user@host, or user:password@host
    /\beyJ[\w-]{8}/, // a JWT, or other JSON in base64
    /\b(Bearer|Basic) [\w+/.=-]{12}/,
    /\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hv[sbr]\.|[sr]k[-_](live|test|proj|ant)|AKIA|ASIA)[\w-]{10}/,
    /\$(\d[a-z]?|y|argon2\w*)\$/, // a password's hash
  ]
    .map(({ source }) => source)
    .join('|'),
);
/** The names in `user=bob password=x`, `?sig=x` or `{"token": "x"}`. */
const ASSIGNED = /[\w.-]+(?=["']?\s*[=:])/g;

/** A commit or a digest looks just like a key in hex, so only the label's key can vouch for it. */
const NAMES_A_HASH = /commit|sha|rev|digest|hash|version|image|checksum/i;

function namesSecret(key: string): boolean {
  if (SECRET_WORD.test(key)) return true;
  return SHORT_SECRET_WORD.test(key.replace(/([a-z])([A-Z])/g, '$1_$2').toLowerCase());
}

/** Random text keeps changing between digits, capitals and small letters. `PaymentsBackend2024Canary` seldom does. */
function isRandom(run: string): boolean {
  const stretches = run.match(/\d+|[A-Z]?[a-z]+|[A-Z]+/g) ?? [];
  return stretches.length > run.length / 4;
}

function holdsRandomText(key: string, value: string): boolean {
  const words = value.match(/[a-z\d]{20,}/gi) ?? [];
  // OpenStack's ids of projects and users are 32 digits of hex.
  const isKey = (word: string): boolean =>
    /^[a-f\d]+$/i.test(word) ? word.length > 32 && !NAMES_A_HASH.test(key) : isRandom(word);
  if (words.some(isKey)) return true;
  // Base64 has signs among its letters, as paths and names do, but those seldom have many capitals.
  return (value.match(/[\w+/-]{24,}/g) ?? []).some(
    (run) => (run.match(/[a-z][A-Z]/g)?.length ?? 0) >= 3 && isRandom(run.replace(/[_+/-]/g, '')),
  );
}

function looksSecret(key: string, value: string): boolean {
  if (SECRET_SHAPE.test(value) || (value.length >= 20 && holdsRandomText(key, value))) return true;
  return (value.match(ASSIGNED) ?? []).some(
    (name) => /^(key|sig)$/i.test(name) || namesSecret(name),
  );
}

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

// Tells what may be a secret, in text that people and their programs wrote.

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

export function namesSecret(key: string): boolean {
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

export function looksSecret(key: string, value: string): boolean {
  if (SECRET_SHAPE.test(value) || (value.length >= 20 && holdsRandomText(key, value))) return true;
  return (value.match(ASSIGNED) ?? []).some(
    (name) => /^(key|sig)$/i.test(name) || namesSecret(name),
  );
}

export const MASK = '[masked]';

/** `docker://nginx:1.27@sha256:…` has no login. */
const LOGIN = /(?<=:\/\/)[^/\s]+(?=@(?!sha\d+:))/g;
const PASSWORD =
  /((?:passw(?:or)?d|token|(?:api|secret|access)[-_]?key|[-_]secret)=)(?:"[^"]*"|'[^']*'|[^\s&"']+)/gi;
const SIGNATURE = /([?&](?:key|sig|secret|auth|[\w-]{0,20}(?:signature|credential))=)[^\s&"']+/gi;

/**
 * A vendor's message, less what can only be a credential: the login or the signature of a URL that it could not
 * fetch, or `password=…`. Ids and digests, which `looksSecret` would doubt, tell the reader what is wrong, and stay.
 */
export function withoutCredentials(text: string): string {
  if (!/[@=]/.test(text)) return text;
  return text
    .replace(LOGIN, (login) => (login.includes(':') || looksSecret('', login) ? MASK : login))
    .replace(PASSWORD, `$1${MASK}`)
    .replace(SIGNATURE, `$1${MASK}`);
}

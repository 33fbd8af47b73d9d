import { findKnownPhrase, RemoteError } from '@stallwatch/runtime';

const WAIT = 'This should pass when Juju has finished that.';
const GONE = 'This should pass when Juju has finished removing the model.';
const UNSUPPORTED = 'Check that stallwatch supports this release of Juju.';
const SEE_LOG = "Run `juju status` as that user to see why, or look at the controller's own log.";

/** Our own words for a login by cookie that Juju answers by asking for a new one. */
export const COOKIE_REFUSED = "the cookie of Juju's client is no longer good";

/** Errors that every machine of a controller would give alike, with advice for each. */
const FINAL: Record<string, string> = {
  'invalid entity name or password': 'Check `user` and `password`.',
  [COOKIE_REFUSED]: 'Run `juju status`, which renews it, or set `password`.',
  'permission denied': 'Grant the user access: `juju grant USER read MODEL`.',
  'redirection required': 'The model has moved to another controller. Add that one as a source.',
  'model not found': GONE,
  'unknown model': GONE,
  'migration in progress': WAIT,
  'unauthorized access': 'Check `user` and `password`, and what the user has been granted.',
};

/** The only phrases that may be quoted from an error, since the rest may hold a secret. */
const HINTS: Record<string, string> = {
  ...FINAL,
  'maintenance in progress': WAIT,
  'upgrade in progress': WAIT,
  'client incompatible with server': UNSUPPORTED,
  'not implemented': UNSUPPORTED,
  'missing cloud credential': "Check the model's credential: `juju show-model MODEL`.",
  'invalid cloud name': SEE_LOG,
};

/** An error that Juju answered with. Of its text, only a known phrase is kept. */
export class JujuError extends RemoteError {
  readonly phrase: string | undefined;

  constructor(what: string, jujuText: string) {
    const phrase = findKnownPhrase(jujuText, Object.keys(HINTS));
    super(phrase ? `${what}: ${phrase}` : what, HINTS[phrase ?? ''] ?? SEE_LOG, {
      code: 'CALL_REFUSED',
    });
    this.phrase = phrase;
  }
}

export const isFinal = (error: unknown): boolean =>
  error instanceof JujuError && (error.phrase ?? '') in FINAL;

export const isUpgrading = (error: unknown): boolean =>
  error instanceof JujuError && error.phrase === 'upgrade in progress';

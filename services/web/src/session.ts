// The token is kept for the tab, or for the device if its user says so. Signing out ends both, in every tab.
import { signal } from '@preact/signals';

const TOKEN = 'stallwatch.token';
/**
 * A random value that each sign-out changes. One tab cannot clear another's sessionStorage, so each
 * keeps a copy, and drops its token once the two differ.
 */
const SIGN_OUT = 'stallwatch.signOut';

interface Session {
  token: string | null;
  /** Unset until a 401 or a sign-out, since a gateway may need no token. */
  needsSignIn?: 'no token' | 'token refused';
}

function storedToken(): string | null {
  if (sessionStorage.getItem(SIGN_OUT) !== localStorage.getItem(SIGN_OUT))
    sessionStorage.removeItem(TOKEN);
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
}

export const session = signal<Session>({ token: storedToken() });

/** Whom a proxy in front of the gateway has signed in, as the latest reply said. */
export const proxyUser = signal<{ name: string; isAdmin: boolean } | undefined>(undefined);

export function noteUser(headers: Headers): void {
  const encoded = headers.get('stallwatch-user');
  const name = encoded ? decodeURIComponent(encoded) : undefined;
  const isAdmin = headers.get('stallwatch-access') === 'admin';
  const known = proxyUser.peek();
  if (name !== known?.name || isAdmin !== (known?.isAdmin ?? false))
    proxyUser.value = name ? { name, isAdmin } : undefined;
}

/** Reads the token from storage again, since a tab that was asleep misses another's sign-in or sign-out. */
export function currentToken(): string | null {
  const token = storedToken();
  if (token !== session.peek().token)
    session.value = token ? { token } : { token, needsSignIn: 'no token' };
  return token;
}

addEventListener('storage', currentToken);

export function signIn(token: string, { remember }: { remember: boolean }): void {
  const last = localStorage.getItem(SIGN_OUT);
  if (last) sessionStorage.setItem(SIGN_OUT, last);
  (remember ? localStorage : sessionStorage).setItem(TOKEN, token);
  session.value = { token };
}

export function signOut(): void {
  localStorage.setItem(SIGN_OUT, String(Math.random()));
  localStorage.removeItem(TOKEN);
  currentToken();
}

/** A proxy that asks for a password refuses any request with a token, such as one from before it was set up. */
export function forgetToken(): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  session.value = { token: null };
}

/** Drops a token that the gateway refused. Any other, such as one entered since the request was sent, stays. */
export function dropToken(refused: string | null): void {
  if (refused !== currentToken()) return;
  for (const storage of [sessionStorage, localStorage])
    if (storage.getItem(TOKEN) === refused) storage.removeItem(TOKEN);
  const token = storedToken();
  if (token) session.value = { token };
  else if (!session.peek().needsSignIn)
    session.value = { token, needsSignIn: refused ? 'token refused' : 'no token' };
}

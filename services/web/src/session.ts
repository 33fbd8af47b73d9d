import { signal } from '@preact/signals';

const KEY = 'stallwatch.token';

/** `needsSignIn` is false until a 401 or a sign-out, since a gateway may need no token. */
export const session = signal({
  token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  needsSignIn: false,
});

export function signIn(token: string, { remember }: { remember: boolean }): void {
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
  session.value = { token, needsSignIn: false };
}

export function signOut(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  session.value = { token: null, needsSignIn: true };
}

import { signal } from '@preact/signals';

const KEY = 'stallwatch.token';

/** `wanted` is set once the gateway has turned away the token, or the lack of one. */
export const session = signal({
  token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  wanted: false,
});

export function signIn(token: string, { remember }: { remember: boolean }): void {
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
  session.value = { token, wanted: false };
}

export function signOut(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  session.value = { token: null, wanted: true };
}

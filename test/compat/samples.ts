// What each release wrote. Never change those files: a later release must open them as they are.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Inbox } from '../support/inbox.ts';
import { during, Product, ROOT } from '../support/product.ts';

export const pathOf = (release, name = '') => join(ROOT, 'test/compat', release, name);

export const RELEASES = readdirSync(pathOf('')).filter((name) => /^\d+\.\d+$/.test(name));

export function linesOf(release, name) {
  const bytes = readFileSync(pathOf(release, name));
  return String(name.endsWith('.gz') ? gunzipSync(bytes) : bytes)
    .trim()
    .split('\n');
}

export const jsonIn = (release, name) => linesOf(release, name).map((line) => JSON.parse(line));

/**
 * Replayed history, and then a live run that was killed: the log has events after its last snapshot,
 * and there is an open alert on elm that a webhook has been told of.
 */
export function unpacked(release) {
  const product = during(new Product());
  execFileSync('tar', ['-xzf', pathOf(release, 'data.tar.gz'), '-C', product.path]);
  return product;
}

/** The webhook that the samples told. It has a fixed port, since a new address is told again of all that is open. */
export const sampledInbox = async () =>
  during(await Object.assign(new Inbox(), { port: 9473 }).listen());

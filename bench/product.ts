import assert from 'node:assert/strict';
import type { Alert } from '@stallwatch/core';
import { socketPath } from '@stallwatch/gateway';
import { Http } from '@stallwatch/runtime';
import { Product } from '../test/support/product.ts';
import { defined, type Keep } from './support.ts';
import { Webhook } from './watch.ts';

export const TOKENS = {
  ingest: 'ingest-token-of-the-benchmark',
  read: 'read-token-of-the-benchmark',
};

export const CENSUS = `SELECT countIf(phase = 'running') AS a, countIf(phase = 'provisioning') AS b,
  countIf(phase = 'failed') AS c FROM status WHERE kind = 'machine' AND system = 'maas'`;
export const ADDED =
  "SELECT count() FROM stored_history WHERE change = 'added' AND kind = 'machine'";
export const LINKED = `SELECT count() FROM (SELECT uniqExact(witness) AS witnesses FROM status
  WHERE kind = 'machine' GROUP BY site, subject) WHERE witnesses = 3`;

/** An alert of another rule is a false alarm, and fails the check by its name. */
const hostsIn = ({ data }: { data: { alerts: Alert[] } }) =>
  data.alerts.map(({ rule, evidence }) =>
    rule === 'provider-failed'
      ? defined(evidence.find(({ witness }) => witness === 'provider')).name
      : rule,
  );

/** A webhook, and the settings with which it hears of each failure at once. */
export async function startWebhook(keep: Keep) {
  const webhook = keep(await new Webhook(hostsIn).listen());
  const settings = {
    rules: { 'provider-failed': { after: '0s' } },
    receivers: [{ name: 'hook', type: 'webhook', url: webhook.origin, digestWait: '0s' }],
  };
  return { webhook, settings };
}

/** Gives the first row of a query, through the socket of a data directory. */
export function rowReader(keep: Keep, dataDir: string) {
  const http = keep(new Http({ timeout: 300_000, socketPath: socketPath(dataDir) }));
  return async (query: string): Promise<number[]> => {
    const headers = { 'content-type': 'application/json' };
    const request = { method: 'POST', headers, body: JSON.stringify({ query }) } as const;
    const { status, text } = await http.send('http://localhost/v1/sql', request);
    assert.equal(status, 200, text);
    return defined((JSON.parse(text) as { rows: number[][] }).rows[0]);
  };
}

/** `stallwatch run`, as built. */
export async function startProduct(keep: Keep, config: object) {
  const product = keep(new Product());
  const dataDir = `${product.path}/data`;
  await product.configure({ dataDir, tokens: TOKENS, ...config });
  if (process.env.PROFILE === 'run')
    product.program.splice(1, 0, '--cpu-prof', `--cpu-prof-dir=${process.cwd()}`);
  const running = await product.start();
  keep(running);
  return { product, running, pid: defined(running.child.pid), row: rowReader(keep, dataDir) };
}

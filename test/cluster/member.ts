import { freePort } from '../servers/process.ts';

/** A service's process, which can be killed and started again on the same port. */
export async function member(product, service, ...flags) {
  const address = `127.0.0.1:${await freePort()}`;
  const self = {
    service,
    url: `http://${address}`,
    start: async () =>
      (self.process = await product.start([service, '--listen', address, ...flags])),
    status: async (path) => (await fetch(self.url + path)).status,
    /** 'ready', or else the reason, for a failed test to show. */
    readiness: async () => {
      const reply = await fetch(`${self.url}/readyz`);
      return reply.ok ? 'ready' : `${reply.status} ${await reply.text()}`;
    },
    /** The sites that it folds. */
    sites: async () =>
      [
        ...(await (await fetch(`${self.url}/metrics`)).text()).matchAll(
          /^stallwatch_lag_seconds.*site="(\w+)"/gm,
        ),
      ].map(([, site]) => site),
  };
  return self;
}

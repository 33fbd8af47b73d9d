import { Fleet } from '@stallwatch/simulator';
import { Inbox } from './inbox.ts';
import { during, Product, quickly } from './product.ts';

/**
 * A product, not yet started, that polls a simulated MAAS with these `hosts` and tells a webhook of a
 * failure at once. `sources` are added to that one, and `config` overrides the rest.
 */
export async function alertingOn(hosts, { sources = [], ...config } = {}) {
  const fleet = during(await new Fleet().listen());
  const { maas } = fleet;
  for (const host of hosts) maas.add(host);
  const inbox = during(await new Inbox().listen());
  const product = await during(new Product()).configure({
    sources: [quickly(maas), ...sources],
    receivers: [inbox.receiver()],
    rules: { 'provider-failed': { after: '0s' } },
    ...config,
  });
  /** What stallwatch has told the webhook about itself. */
  const notices = (kind = 'impaired') =>
    inbox.messages.filter(({ type }) => type === `stallwatch.${kind}`).map(({ data }) => data);
  return { fleet, maas, inbox, product, notices };
}

/**
 * A running stallwatch on a MAAS in which `fail` and `mend` open and end alerts at once. `hosts` has
 * the machines that are there from the start, with their statuses. It is served unless `ownProcess` is set.
 */
export async function deliveringTo(
  receivers,
  { hosts = { alder: 'Ready' }, ownProcess, ...more } = {},
) {
  const { maas } = during(await new Fleet().listen());
  const set = (host, status) => {
    if (!maas.machines.has(host)) maas.add(host);
    maas.set(host, status);
  };
  for (const [host, status] of Object.entries(hosts)) set(host, status);
  const product = await during(new Product()).configure({
    sources: [quickly(maas)],
    rules: { 'provider-failed': { after: '0s' }, 'operation-stalled': { after: '0s' } },
    resolveAfter: '0s',
    receivers,
    ...more,
  });
  const run = await (ownProcess ? product.start() : product.serve());
  await product.polled(run, 1);
  return {
    product,
    run,
    firstAlert: () => run.until(async () => (await product.alerts('open'))[0]),
    fail: (host) => set(host, 'Failed deployment'),
    mend: (host) => set(host, 'Ready'),
    commission: (host) => set(host, 'Commissioning'),
  };
}

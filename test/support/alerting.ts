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

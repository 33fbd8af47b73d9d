import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, quickly } from '../support/product.ts';
import { unpacked } from './samples.ts';

// Neither release read MAAS's rack controllers.
test.each(['0.1', '0.2'])(
  'after an upgrade from %s, only what failed meanwhile pages',
  async (release) => {
    const { maas } = during(await new Fleet().listen());
    const inbox = during(await new Inbox().listen());
    const product = await unpacked(release).configure({
      sources: [quickly(maas)],
      receivers: [inbox.receiver({ digestWait: '0s' })],
      rules: { 'provider-failed': { after: '0s' }, 'component-down': { after: '2s' } },
    });
    const [{ id }] = await product.json('alerts', '--open', '--search', 'elm');
    for (const name of ['elm', 'ash']) {
      maas.add(name);
      maas.set(name, 'Failed deployment');
    }
    maas.racks.add('rack-a').disconnect('rack-a');

    await product.serve();
    const announced = () => inbox.heard.filter((one) => !one.startsWith('updated'));
    await expect.poll(announced).toEqual(['opened ash', 'digest rack-a']);
    expect(await product.alerts('open')).toContainEqual(expect.objectContaining({ id }));
  },
);

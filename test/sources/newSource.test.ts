// All that a new type of source needs is in this file: its own code, and its registration.
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';

const services = vi.hoisted(() => [{ name: 'shop', wanted: 3, ready: 3 }]);

vi.mock('../../packages/sources/src/registered.ts', async (original) => {
  const { commonKeys } = await import('../../packages/sources/src/source.ts');
  const acme = {
    system: 'acme',
    witness: 'orchestrator',
    vendor: {
      name: 'Acme',
      kinds: ['service'],
      commands: { inspect: ({ ref }) => `acme show ${ref}` },
      notes: { shortage: ({ detail }) => `Its pool is ${detail.pool}` },
    },
    configSchema: z.strictObject({
      type: z.literal('acme'),
      ...commonKeys({ interval: '1m', timeout: '1m' }),
    }),
    dataSchema: z.array(z.object({ name: z.string(), wanted: z.int(), ready: z.int() })),
    connect: async () => ({ poll: async () => ({ data: services }), close: async () => {} }),
    translate(data, reading) {
      for (const { name, wanted, ready } of data)
        reading.add({
          id: reading.id('service', name),
          role: 'workload',
          kind: 'service',
          name,
          phase: 'running',
          status: 'live',
          groups: [{ name, wanted, placed: wanted, working: ready }],
          labels: { team: 'sales' },
          detail: { pool: 'blue' },
        });
    },
    limitedAccountHint: '',
  };
  return { REGISTERED: [...(await original()).REGISTERED, acme] };
});

test('a source of a new type, with a new kind of record, gets alerts, history and every view', async () => {
  const inbox = during(await new Inbox().listen());
  const product = await during(new Product()).configure({
    sources: [{ type: 'acme', name: 'mine', interval: '200ms' }],
    receivers: [inbox.receiver()],
    rules: { 'replicas-missing': { after: '0s' } },
    resolveAfter: '0s',
  });
  await product.serve();
  const listed = async (path) => (await product.get(`${path}?kind=service`)).items;
  await expect
    .poll(() => listed('/v1/status'))
    .toMatchObject([{ name: 'shop', role: 'workload', health: 'well', labels: { team: 'sales' } }]);

  services[0].ready = 1;
  await expect.poll(() => inbox.heard).toEqual(['opened shop']);
  expect(inbox.messages[0].data.alerts).toMatchObject([
    {
      rule: 'replicas-missing',
      cause: expect.stringContaining('Its pool is blue'),
      suggestion: 'acme show shop',
    },
  ]);
  await expect
    .poll(() => listed('/v1/fleet'))
    .toMatchObject([{ health: 'unwell', replicas: { working: 1, wanted: 3 }, alerts: [{}] }]);
  expect((await product.get('/v1/facets')).kind).toEqual(['service']);
  expect((await product.get('/v1/why?name=shop')).nodes).toMatchObject([{ state: 'alert' }]);

  services[0].ready = 3;
  await expect.poll(() => inbox.heard).toEqual(['opened shop', 'recovered shop']);
});

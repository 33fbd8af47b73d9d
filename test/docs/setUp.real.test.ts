// The examples that need servers, run against the simulators and the receivers' stand-ins.
import { receiverConfigSchema } from '@stallwatch/notify';
import { Fleet, SimulatedIronic, SimulatedKubernetes } from '@stallwatch/simulator';
import { sourceConfigSchema } from '@stallwatch/sources';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Inbox } from '../support/inbox.ts';
import { PagerDuty } from '../support/pagerDuty.ts';
import { during, Product } from '../support/product.ts';
import { SlackApp } from '../support/slackApp.ts';
import { blocksOf, read } from './pages.ts';

const typesOf = (union) => union.options.map(({ shape }) => shape.type.value);
const examplesIn = (text, key) => blocksOf(text, 'yaml').flatMap((one) => parse(one)[key] ?? []);
const examplesOf = (key, type) => examplesIn(read(`docs/${key}/${type}.md`), key);

test("doctor passes each source's example, given its simulator's address", async () => {
  const { juju, maas, openstack, nomad } = during(await new Fleet().listen());
  const ironic = during(await new SimulatedIronic().listen());
  const kubernetes = during(await new SimulatedKubernetes().listen());
  const product = during(new Product());
  const kubeconfig = product.write('kubeconfig', {
    contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'reader' } }],
    clusters: [{ name: 'prod', cluster: { server: kubernetes.origin } }],
    users: [{ name: 'reader', user: { token: kubernetes.token } }],
  });
  const addressed = {
    juju: () => ({ endpoints: juju.source().endpoints, tls: juju.source().tls }),
    maas: () => ({ url: maas.source().url }),
    openstack: ({ auth }) => ({ auth: { ...auth, auth_url: openstack.origin } }),
    nomad: () => ({ url: nomad.origin }),
    kubernetes: () => ({ kubeconfig }),
    ironic: ({ auth }) => ({ auth: { ...auth, auth_url: ironic.origin } }),
    custom: ({ command }) => command && { command: ['echo', '[]'] },
  };
  const types = typesOf(sourceConfigSchema);
  const sources = types
    .flatMap((type) => examplesOf('sources', type))
    .map((example) => ({ ...example, ...addressed[example.type](example) }));
  await product.configure({ sources });
  Object.assign(product.env, {
    JUJU_PASSWORD: juju.password,
    MAAS_API_KEY: maas.apiKey,
    OS_APPLICATION_CREDENTIAL_ID: 'credential',
    OS_APPLICATION_CREDENTIAL_SECRET: openstack.secret,
    NOMAD_TOKEN: nomad.token,
    IRONIC_PASSWORD: ironic.secret,
    LAB_TOKEN: 'the-token-of-the-lab',
  });

  const diagnoses = await product.json('doctor', ...sources.map(({ name }) => name));
  expect(diagnoses.filter(({ level }) => level === 'problem')).toEqual([]);
  const readable = sources.filter(({ name }) =>
    diagnoses.some(({ subject, text }) => subject === name && text.startsWith('Read ')),
  );
  expect(readable.map(({ type }) => type)).toEqual(types);
});

test("each receiver's examples deliver a test message, given its stand-in's address", async () => {
  const receivers = [];
  const inboxes = [];
  for (const type of typesOf(receiverConfigSchema)) {
    const examples = examplesOf('receivers', type);
    expect(examples[0]).toMatchObject({ type });
    for (const [index, example] of examples.entries()) {
      const standIn = example.appToken
        ? new SlackApp()
        : example.apiKey
          ? new PagerDuty()
          : new Inbox(type);
      inboxes.push(during(await standIn.listen()));
      const { url, apiUrl } = standIn.receiver();
      receivers.push({ ...example, name: `${type}-${index}`, url, apiUrl });
    }
  }
  const product = await during(new Product()).configure({ sources: [], receivers });
  Object.assign(product.env, {
    SLACK_BOT_TOKEN: 'xoxb-bot-token',
    SLACK_APP_TOKEN: new SlackApp().appToken,
    PAGERDUTY_API_KEY: new PagerDuty().apiKey,
    PAGERDUTY_ROUTING_KEY: 'k'.repeat(32),
    WEBHOOK_SECRET: `whsec_${Buffer.alloc(32).toString('base64')}`,
    WEBHOOK_TOKEN: 'webhook-token',
  });

  const names = receivers.map(({ name }) => name);
  expect(await product.command(['doctor', ...names, '--notify'])).toMatchObject({ code: 0 });
  expect(inboxes.filter(({ messages }) => messages.length === 0)).toEqual([]);
});

/** The arguments of each `stallwatch` command in a page's shell blocks. */
const commandsIn = (text) =>
  blocksOf(text, 'sh')
    .flatMap((block) => block.match(/(?<=^stallwatch )[^#\n]+/gm) ?? [])
    .map((line) => line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', '')));

test('the guide leads from a Nomad to an alert at a webhook, which operating.md answers', async () => {
  const { nomad } = during(await new Fleet().listen());
  const inbox = during(await new Inbox().listen());
  nomad.addNode('compute-3');
  const guide = read('docs/guide.md').split('## Connect')[1];
  const [source] = examplesIn(guide, 'sources').filter(({ type }) => type === 'nomad');
  const product = await during(new Product()).configure({
    sources: [{ ...source, interval: '200ms' }],
    receivers: examplesIn(guide, 'receivers'),
    rules: { 'placement-blocked': { after: '0s' } },
  });
  Object.assign(product.env, {
    NOMAD_ADDR: nomad.origin,
    NOMAD_TOKEN: nomad.token,
    WEBHOOK_URL: inbox.origin,
  });
  const succeeds = async (args) =>
    expect({ args, ...(await product.command(args)) }).toMatchObject({ args, code: 0 });

  const steps = commandsIn(guide);
  const run = steps.findIndex((args) => args.join() === 'run');
  for (const args of steps.slice(0, run)) await succeeds(args);
  expect(inbox.messages).toMatchObject([{ type: 'stallwatch.test' }]);

  await product.polled(await product.start(), 1);
  nomad.block(nomad.addJob('web'), { DimensionExhausted: { memory: 1 } });
  await expect.poll(() => inbox.heard).toEqual([expect.stringMatching(/^opened .*web$/)]);
  await expect.poll(() => product.alerts()).toHaveLength(1);

  const [{ id }] = await product.alerts();
  const answers = read('docs/operating.md').split('## Tune')[0].replaceAll(' ID', ` ${id}`);
  for (const args of [...steps.slice(run + 1), ...commandsIn(answers)]) await succeeds(args);
  await expect.poll(() => inbox.heard.at(-1)).toMatch(/^acknowledged /);
});

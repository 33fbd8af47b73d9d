import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startClickHouse } from '../servers/clickhouse.ts';
import { startKafka } from '../servers/kafka.ts';
import { startNomad } from '../servers/nomad.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';

const LEAST_POLICY =
  'namespace "*" { capabilities = ["list-jobs", "read-job"] }\nnode { policy = "read" }';

describe('on a real Nomad', () => {
  let nomad, token;
  beforeAll(async () => {
    nomad = await startNomad();
    token = await nomad.tokenFor('stallwatch', LEAST_POLICY);
    await nomad.call('POST', 'namespace/payments', { Name: 'payments' });
  });
  afterAll(() => nomad?.stop());

  async function stallAndStop(job, backend) {
    const inbox = during(await new Inbox().listen());
    const product = await during(new Product()).configure({
      sources: [
        { name: 'jobs', type: 'nomad', url: nomad.url, token: '${TOKEN}', interval: '300ms' },
      ],
      rules: { 'placement-blocked': { after: '1s' } },
      resolveAfter: '1s',
      receivers: [inbox.receiver()],
      ...backend,
    });
    const run = await product.start([], { TOKEN: token });
    await product.polled(run, 1);

    await nomad.submitTooBig(job, 'payments');
    await run.until(() => inbox.messages.length > 0);
    const [alert] = inbox.messages[0].data.alerts;
    expect(alert).toMatchObject({
      rule: 'placement-blocked',
      subject: { name: `payments/${job}` },
      cause: expect.stringContaining('memory is exhausted on 1 node'),
    });
    await expect
      .poll(() => product.json('alerts'))
      .toMatchObject([{ id: alert.id, resolvedAt: null }]);
    expect(await product.json('status', '--kind', 'job', '--search', job)).toMatchObject([
      { phase: 'blocked' },
    ]);

    await nomad.call('DELETE', `job/${job}?namespace=payments`);
    await run.until(() => inbox.messages.length > 1);
    expect(inbox.heard).toEqual([`opened payments/${job}`, `closed payments/${job}`]);
    expect(await run.stop()).toBe(0);
    expect(await product.json('alerts')).toMatchObject([{ id: alert.id, endReason: 'retired' }]);
    expect(
      run.output + (await product.command(['sql', 'SELECT body FROM events', '--csv'])).stdout,
    ).not.toContain(token);
  }

  test('a job that cannot be placed reaches a webhook and resolves: embedded', () =>
    stallAndStop('ledger', {}));

  test('a job that cannot be placed reaches a webhook and resolves: through Kafka into ClickHouse', async () => {
    const [kafka, clickhouse] = await Promise.all([startKafka(), startClickHouse()]);
    onTestFinished(() => Promise.all([kafka.stop(), clickhouse.stop()]));
    await stallAndStop('billing', {
      kafka: { brokers: kafka.brokers },
      clickhouse: clickhouse.config,
    });
  });

  test('doctor finds it from the environment, and says what a token hides or lacks', async () => {
    const product = during(new Product());
    const doctor = (NOMAD_TOKEN) =>
      product.command(['doctor'], { env: { NOMAD_ADDR: nomad.url, NOMAD_TOKEN } });
    expect(await doctor(nomad.token)).toMatchObject({
      code: 0,
      stdout: expect.not.stringContaining('silently'),
    });
    expect(await doctor(token)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('not a management token'),
    });
    expect(await doctor('11111111-2222-3333-4444-555555555555')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/nomad: .*403.*Check `token`/),
    });

    const partial =
      'namespace "default" { policy = "read" }\nnamespace "payments" { capabilities = ["list-jobs"] }';
    const { code, stdout } = await doctor(await nomad.tokenFor('partial', partial));
    expect(stdout).toContain(
      'In namespace payments the token cannot read deployments, allocations, evaluations',
    );
    expect(stdout).toContain('cannot read nodes');
    expect(code).toBe(1);
  });
});

// What a real Nomad's commands print now, as text and with -json.
import { expect, onTestFinished, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { Product, during } from '../support/product.ts';

test('each status gives the same findings as text and as JSON', async () => {
  const nomad = await startNomad();
  onTestFinished(() => nomad.stop());
  const product = during(new Product());
  const group = {
    RestartPolicy: { Attempts: 0, Mode: 'fail' },
    ReschedulePolicy: { Attempts: 0, Unlimited: false },
    Update: { MaxParallel: 1, MinHealthyTime: 1e9, HealthyDeadline: 5e9, ProgressDeadline: 6e9 },
  };
  const { EvalID } = await nomad.submitTooBig('big');
  await nomad.submit('crash', 'default', { script: 'exit 3', group });
  const first = async (list) => (await nomad.call('GET', `job/crash/${list}`))[0];
  await expect.poll(() => first('deployments')).toMatchObject({ Status: 'failed' });

  for (const [noun, id, expected] of [
    ['job', 'big', ['placement-blocked big']],
    ['job', 'crash', ['deployment-failed crash']],
    ['eval', EvalID, ['placement-blocked big']],
    ['deployment', (await first('deployments')).ID, ['deployment-failed crash']],
    ['alloc', (await first('allocations')).ID, ['workload-failed crash']],
    ['node', '', []],
  ]) {
    for (const flag of ['', '-json']) {
      const { stdout: input } = await nomad.shell(`nomad ${noun} status ${flag} ${id}`);
      const { code, stdout } = await product.command(['check', '-', '--json'], { input });
      const found = JSON.parse(stdout).map(({ rule, subject }) => `${rule} ${subject.name}`);
      expect([code, found], `${noun} ${flag}`).toEqual([expected.length, expected]);
    }
  }
});

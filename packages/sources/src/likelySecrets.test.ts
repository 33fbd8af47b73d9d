import { expect, test } from 'vitest';
import { ReadingBuilder } from './readingBuilder.ts';

const wordsOf = (text: string) => ({
  message: text,
  error: text,
  stage: text,
  diagnosis: { text },
});

function kept(words: object) {
  const reading = new ReadingBuilder('lab', 0);
  const thing = { id: 'lab/job/a', role: 'workload', kind: 'job', name: 'a' } as const;
  reading.add({ ...thing, phase: 'failed', status: 'dead', ...words });
  return reading.finish().observed[0];
}

test.each([
  'failed to download artifact "https://ci:hunter2@files.example/a.tgz": bad response code: 404',
  'cannot reach postgres://app:p@hunter2@db.example/shop',
  'cannot clone git::https://ghp_hunter2hunter2hunter2@git.example/a',
  'GET https://s3.example/a?X-Amz-Expires=60&X-Amz-Signature=hunter2 failed',
  'url=https://blob.example/a?sig=hunter2',
  'cannot connect with host=db.example password=hunter2',
  'bad settings for db.example: VAULT_TOKEN="hunter2 hunter2"',
])('a record keeps no credential of %j', (text) => {
  for (const [key, value] of Object.entries(wordsOf(text))) {
    const record = JSON.stringify(kept({ [key]: value }));
    expect(record).toContain('.example');
    expect(record).not.toContain('hunter2');
  }
});

test.each([
  `cannot pull docker://nginx:1.27@sha256:${'9f'.repeat(32)}`,
  'cannot clone ssh://git@git.example/a?ref=v1',
  'missing config: admin-password',
  'failed to fetch token: connection refused',
  'unmounted volumes=[api-token], secret=db-login, taint auth=true:NoSchedule',
  'GET https://registry.example/token?scope=repository%3Aa&service=registry: 403',
])('a record keeps all of %j', (text) => {
  expect(kept(wordsOf(text))?.message).toBe(text);
});

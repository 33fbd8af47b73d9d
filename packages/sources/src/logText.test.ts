import { keepSecret } from '@stallwatch/runtime';
import { expect, test } from 'vitest';
import { lastLines } from './logText.ts';

test('a log gives its last five lines, as plain text', () => {
  expect(lastLines('0\n1\n2\r\n\n\u001b[31m3\u001b[0m\r4\n5\u202e\n')).toBe(
    '1 ⏎ 2 ⏎ 3 ⏎ 4 ⏎ 5\uFFFD',
  );
  expect(lastLines('x'.repeat(1e6)).length).toBeLessThan(300);
});

test.each([
  'DB_PASSWORD=hunter2 two',
  'export API_KEY="hunter2"',
  '{"level":"error","client_secret":"hunter2"}',
  '{\\"token\\": \\"hunter2\\"}',
  "config['password'] => hunter2",
  'cannot connect to postgres://app:hunter2@db:5432/shop',
  'dial app:hunter2@tcp(db)/shop failed',
  'Authorization: Basic hunter2',
  'sent Bearer hunter2hunter2',
  'mysql --password hunter2 -h db',
  'the root password is hunter2',
  'GET https://blob.example/a?sig=hunter2',
  'using ghp_hunter2hunter2hunter2',
  'got aK9xQ2mZhunter2Lp7Vb3Nc8Rt5Yw1',
  '-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----',
  "Command: ['mysql', '--user', 'shop', '--password', 'hunter2']",
  '{"args":["--api-key","hunter2"]}',
  "STATEMENT:  CREATE ROLE shop WITH LOGIN PASSWORD 'hunter2'",
  "Query: CREATE USER shop IDENTIFIED BY 'hunter2'",
  '{"name":"DB_PASSWORD","value":"hunter2"}',
  '<password>hunter2</password>',
  '+ curl -u admin:hunter2 https://repo.example/a',
  '+ mysql -uroot -phunter2 shop',
  '+ echo root:hunter2 | chpasswd',
  'machine repo.example login shop password hunter2',
  'password:\n  hunter2',
  'cannot connect to postgres://app:hunter2/x@db/shop',
  '- name: DB_PASSWORD\n  value: hunter2',
  `Nomad refused ${keepSecret('my-own-hunter2')}`,
  `{"db_${keepSecret('passphrase')}": "hunter2"}`,
])('the secret in %j is masked', (line) => {
  expect(lastLines(`before\n${line}`)).toMatch(/^before ⏎ (?!.*hunter2)/);
});

test.each([
  'FATAL: password authentication failed for user "shop"',
  'curtin: Installation failed: /dev/sda: No space left on device',
  'panic: open /etc/app/config.yaml: no such file or directory',
  'dial tcp 10.0.0.4:5432: connect: connection refused',
  'Failed to fetch http://archive.ubuntu.com/ubuntu/dists/jammy/InRelease',
])('%j stays as it is', (line) => {
  expect(lastLines(line)).toBe(line);
});

test('a URL keeps its host', () => {
  expect(lastLines('no route to postgres://app:hunter2@db/shop')).toContain('@db/shop');
});

test.each([
  ['failed to fetch token: dial tcp 10.0.0.4:8200: connection refused', 'connection refused'],
  ['error: token is expired', 'expired'],
])('the cause in %j is not masked', (line, cause) => {
  expect(lastLines(line)).toContain(cause);
});

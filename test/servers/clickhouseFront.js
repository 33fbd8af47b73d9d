// ClickHouse's HTTP interface in front of chDB, as far as @clickhouse/client needs it. For tests only:
// it tries the real client against the real engine, but is not the real server.
//   node clickhouseFront.js PORT DIRECTORY PASSWORD [TLS_JSON]
import { Buffer } from 'node:buffer';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { URL } from 'node:url';
import { Session } from 'chdb';

const [port, directory, password, tls] = process.argv.slice(2);
const NOT_SETTINGS = new Set([
  'query',
  'query_id',
  'database',
  'default_format',
  'wait_end_of_query',
  'readonly',
  'enable_http_compression',
  'send_progress_in_http_headers',
]);
const literal = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;
const shared = new Session(directory);
let turn = Promise.resolve();

async function execute(search, body) {
  // A session cannot stop being read-only.
  const session = search.has('readonly') ? new Session(directory) : shared;
  try {
    session.query(`USE ${search.get('database') ?? 'default'}`);
    const settings = [...search].filter(([name]) => !NOT_SETTINGS.has(name));
    if (settings.length > 0)
      session.query(
        `SET ${settings.map(([name, value]) => `${name} = ${literal(value)}`).join(', ')}`,
      );
    if (search.has('readonly')) session.query('SET readonly = 1');
    const [, table, format] =
      /^INSERT INTO (\w+) FORMAT (\w+)/.exec(search.get('query') ?? '') ?? [];
    if (table) return await session.insert({ table, format, values: body }).then(() => '');
    const [, sql, output = search.get('default_format') ?? 'TabSeparated'] =
      /^(.*?)(?:\s+FORMAT (\w+))?\s*$/s.exec(body.toString());
    return (await session.queryAsync(sql, { format: output })).text();
  } finally {
    if (session !== shared) session.close();
  }
}

async function handle(request, response) {
  if (request.url === '/ping') return response.end('Ok.\n');
  const body = await buffer(request).catch(() => undefined);
  const [, given] = Buffer.from(request.headers.authorization?.slice(6) ?? '', 'base64')
    .toString()
    .split(':');
  if (!body) return;
  if ((request.headers['x-clickhouse-key'] ?? given) !== password) {
    response
      .writeHead(403)
      .end('Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)');
    return;
  }
  turn = turn
    .then(() => execute(new URL(request.url, 'http://localhost').searchParams, body))
    .then(
      (text) => response.end(text),
      (error) =>
        response
          .writeHead(500)
          .end(error.message.slice(Math.max(0, error.message.indexOf('Code: ')))),
    );
}

const options = { maxHeaderSize: 2 ** 20, keepAliveTimeout: 30_000 };
const server = tls
  ? createTlsServer({ ...options, ...JSON.parse(tls) }, handle)
  : createServer(options, handle);
server.listen(Number(port), '127.0.0.1', () => console.log('listening'));

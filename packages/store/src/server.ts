import { Agent } from 'node:https';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  ClickHouseError,
  ClickHouseLogLevel,
  createClient,
  type ClickHouseClient,
  type Row,
} from '@clickhouse/client';
import { MINUTE, SECOND, UserError } from '@stallwatch/core';
import { faultOf, RemoteError, tlsOptions } from '@stallwatch/runtime';
import { EXPLORE_SETTINGS, SETTINGS, tableOf, type Database } from './database.ts';
import { encodeRows } from './encode.ts';
import { HangWatch } from './hangWatch.ts';
import { QueryError } from './queryError.ts';
import type { ClickHouseConfig } from './serverConfig.ts';

const UNKNOWN_DATABASE = '81';
const LOGIN_REFUSED = new Set(['192', '194', '516']);

/** Once its status is sent, a server before 25.11 can report an error only among the rows. */
const NO_ROW = /^(?!\{"(?!exception":))./;

type Work<T> = (signal: AbortSignal) => Promise<T>;

/** A ClickHouse server, over HTTP. Nothing is sent until the first call. */
export function openServer({ url, database, username, password, tls }: ClickHouseConfig): Database {
  const connect = (name: string): ClickHouseClient =>
    createClient({
      url,
      database: name,
      ...(username && { username }),
      ...(password && { password }),
      application: 'stallwatch',
      request_timeout: 3 * MINUTE,
      // Otherwise a server before 25.11 dresses an error in mid-reply as one more row.
      clickhouse_settings: { ...SETTINGS, http_write_exception_in_output_format: 0 },
      http_agent: tls && new Agent({ ...tlsOptions(tls), keepAlive: true, timeout: 2 * SECOND }),
      log: { level: ClickHouseLogLevel.OFF },
    });
  const client = connect(database);
  // An abort signal has no effect once a reply has begun, so on a hang we close the client. That
  // drops its sockets, and it opens new ones on the next call.
  const watch = new HangWatch(url, tls && tlsOptions(tls), () => void client.close());

  /**
   * Creates the database only if it is missing, so that an account without CREATE DATABASE works.
   */
  async function withDatabase<T>(work: Work<T>, abort_signal: AbortSignal): Promise<T> {
    try {
      return await work(abort_signal);
    } catch (error) {
      if (!(error instanceof ClickHouseError && error.code === UNKNOWN_DATABASE)) throw error;
      const bootstrap = connect('system');
      await bootstrap
        .command({ query: `CREATE DATABASE IF NOT EXISTS ${database}`, abort_signal })
        .finally(() => void bootstrap.close());
      return work(abort_signal);
    }
  }

  async function run<T>(work: Work<T>): Promise<T> {
    try {
      return await watch.guard((signal) => withDatabase(work, signal));
    } catch (error) {
      const { host } = new URL(url);
      if (error instanceof ClickHouseError && LOGIN_REFUSED.has(error.code)) {
        throw new UserError(
          `ClickHouse at ${host} refused the login. Check \`username\` and \`password\` under \`clickhouse\`.`,
          { cause: error },
        );
      }
      if (error instanceof ClickHouseError)
        throw new QueryError(error.type ?? error.code, error.message, { cause: error });
      if (error instanceof QueryError) throw error;
      const { error: reason, hint = 'Check `clickhouse.url`, and that the server is up.' } =
        faultOf(error);
      throw new RemoteError(`ClickHouse at ${host} cannot be used: ${reason}`, hint, {
        cause: error,
      });
    }
  }

  return {
    batchBytes: 64 * 2 ** 20,
    query: (query, params) =>
      // With JSONEachRow the client detects an error that the server sends after a 200 status.
      run(async (abort_signal) =>
        (
          await client.query({ query, query_params: params, format: 'JSONEachRow', abort_signal })
        ).json(),
      ),
    queryText: (query, params) =>
      run(async (abort_signal) => {
        const { stream } = await client.exec({
          query: `${query} FORMAT TSVRaw`,
          query_params: params,
          // An error could not be told from a row, so it must come as the reply's status.
          clickhouse_settings: { wait_end_of_query: 1 },
          abort_signal,
        });
        return buffer(stream);
      }),
    async command(query, params) {
      await run((abort_signal) =>
        client.command({
          query,
          query_params: params,
          clickhouse_settings: { wait_end_of_query: 1 },
          abort_signal,
        }),
      );
    },
    async insert(table, rows) {
      const { format, buffers } = encodeRows(rows);
      await run(async (abort_signal) => {
        const { stream } = await client.exec({
          query: `INSERT INTO ${table} FORMAT ${format}`,
          values: Readable.from(buffers, { objectMode: false }),
          abort_signal,
        });
        await stream.toArray();
      });
    },
    async *dump(query) {
      const result = await run((abort_signal) =>
        client.query({ query, format: 'JSONEachRow', abort_signal }),
      );
      const stream = result.stream();
      const batches: AsyncIterator<Row[]> = stream[Symbol.asyncIterator]();
      try {
        for (;;) {
          const next = await run(() => batches.next());
          if (next.done) return;
          const error = next.value.find(({ text }) => NO_ROW.test(text));
          if (error)
            throw new RemoteError(`ClickHouse failed in mid-reply: ${error.text}`, 'Try again.');
          yield Buffer.from(next.value.map(({ text }) => `${text}\n`).join(''));
        }
      } finally {
        stream.destroy();
      }
    },
    explore: (query) =>
      run(async (abort_signal) => {
        const settings = { ...EXPLORE_SETTINGS, wait_end_of_query: 1, readonly: '1' } as const;
        const result = await client.query({
          query,
          format: 'JSONCompactEachRowWithNames',
          clickhouse_settings: settings,
          abort_signal,
        });
        return tableOf(Buffer.from(await result.text()));
      }),
    close: () => client.close(),
  };
}

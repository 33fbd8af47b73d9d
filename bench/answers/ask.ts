// Asks a running product each question, as its users do, and fails on an answer that is not a real one.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join, parse } from 'node:path';
import { createProgram } from '@stallwatch/cli';
import { ROUTES, type RouteName } from '@stallwatch/gateway';
import type { Browser } from 'playwright-core';
import { ROOT, type Product } from '../../test/support/product.ts';
import { defined, timed, untilIdle } from '../support.ts';
import type { Past } from './past.ts';
import {
  commandQuestions,
  routeQuestions,
  screenQuestions,
  type Question,
  type RouteQuestion,
} from './questions.ts';

/** Each gives the seconds that its answer took. */
export type Askers = Record<string, () => Promise<number>>;

let instants = 0;

/** A millisecond earlier each time, so that no question finds the fold that another has made. */
const atNewInstant = (past: Past): Past => ({ ...past, at: past.at - ++instants });

function askers<Q>(
  { kind, all }: { kind: string; all: string[] },
  questionsNow: () => Record<string, Record<string, Q> | string>,
  ask: (name: string, question: Q) => Promise<number>,
): Askers {
  const questions = questionsNow();
  assert.deepEqual(
    Object.keys(questions).sort(),
    all.toSorted(),
    `Give each ${kind} its questions in bench/answers/questions.ts, or the reason that it has none.`,
  );
  return Object.fromEntries(
    Object.entries(questions).flatMap(([name, some]) =>
      Object.keys(typeof some === 'string' ? {} : some).map((label) => [
        `${kind} ${name} ${label.trim()}`.trim(),
        () => ask(name, defined((questionsNow()[name] as Record<string, Q>)[label])),
      ]),
    ),
  );
}

/** None of these requests will take a reply that was made for another. */
export const routeAskers = (product: Product, past: Past): Askers =>
  askers<RouteQuestion>(
    { kind: 'route', all: Object.keys(ROUTES) },
    () => routeQuestions(atNewInstant(past)),
    async (name, question) => {
      const { method, path } = ROUTES[name as RouteName];
      const { id, ...input } = question.input;
      const query = new URLSearchParams(input as Record<string, string>);
      const { result, seconds } = await timed(async () => {
        const reply = await (method === 'POST'
          ? product.post(path, input)
          : fetch(`${product.url}${path.replace(':id', String(id))}?${query}`));
        return { ok: reply.ok, text: await reply.text() };
      });
      const isReal = result.ok && question.isReal(JSON.parse(result.text) as never);
      assert.ok(isReal, `${path}?${query} gave ${result.text.slice(0, 500)}`);
      return seconds;
    },
  );

/** `env` says where the data is. Only `sql` goes to the database itself whatever that says. */
export const commandAskers = (product: Product, past: Past, env: Record<string, string>): Askers =>
  askers<Question>(
    { kind: 'command', all: createProgram().commands.map((command) => command.name()) },
    () => commandQuestions(atNewInstant(past)),
    async (name, { ask, shows }) => {
      const { result, seconds } = await timed(() =>
        product.exec([name, ...ask], { env: name === 'sql' ? {} : env }),
      );
      const { code, stdout, stderr } = result;
      assert.ok(
        Number(code) <= 1 && stdout.includes(shows),
        `${name} ${ask.join(' ')} gave ${code}: ${stderr}${stdout.slice(0, 500)}`,
      );
      return seconds;
    },
  );

const MOST_MS = 120_000;
const VIEWS = join(ROOT, 'services/web/src/views');

/** From entering the address in a new tab, until no part of the screen is loading. */
export const screenAskers = (product: Product, past: Past, browser: Browser): Askers =>
  askers<Question>(
    { kind: 'screen', all: readdirSync(VIEWS).map((file) => parse(file).name) },
    () => screenQuestions(atNewInstant(past)),
    async (_, { ask, shows }) => {
      const page = await browser.newPage({ baseURL: product.url });
      // The page takes a reply that another tab has just had, which the first to ask cannot.
      await page.addInitScript(`{
        const send = fetch;
        fetch = (url, { headers: { 'cache-control': shared, ...headers }, ...rest }) => send(url, { ...rest, headers });
      }`);
      const failed: string[] = [];
      page.on('response', (reply) => reply.status() >= 400 && failed.push(reply.url()));
      // Chromium goes on opening a tab for most of a CPU-second, which is none of the page's doing.
      await untilIdle();
      await page.goto(defined(ask[0]), { waitUntil: 'commit' });
      const seconds =
        await page.evaluate<number>(`new Promise((resolve, reject) => setInterval(() => {
        const main = document.querySelector('main');
        if (main?.textContent.includes(${JSON.stringify(shows)}) && !main.querySelector('.loading, [aria-busy=true]'))
          resolve(performance.now() / 1000);
        if (performance.now() > ${MOST_MS}) reject(new Error(location + ' shows only: ' + main?.textContent));
      }, 20))`);
      await page.close();
      assert.deepEqual(failed, []);
      return seconds;
    },
  );

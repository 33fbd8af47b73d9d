import { Http, tryParseJson } from '@stallwatch/runtime';
import { sourceConfigSchema, sourceType } from '@stallwatch/sources';
import { onTestFinished, vi } from 'vitest';

/** A real client, as a function that polls once and gives the fields that are kept. */
export async function connect(source, { env = {}, claimed = [], saved } = {}) {
  const config = sourceConfigSchema.parse(source);
  const type = sourceType(config.type);
  const peers = { modelUuids: () => [], instanceIds: () => claimed };
  const client = await type.connect(config, { peers, env, saved });
  onTestFinished(() => client.close());
  const poll = async () => {
    const { data, restAgeMs } = await client.poll(new AbortController().signal);
    return { data: type.dataSchema.parse(data), restAgeMs };
  };
  return Object.assign(poll, { close: () => client.close(), save: () => client.save() });
}

/** A new client's first poll. It hangs up at once, since Nomad allows an address 100 connections. */
export async function readEverything(source, options) {
  const poll = await connect(source, options);
  return poll().finally(poll.close);
}

/** The requests that clients make from now on, each with what was read of its reply. */
export function traffic() {
  const sent = [];
  const { send } = Http.prototype;
  const spy = vi.spyOn(Http.prototype, 'send').mockImplementation(async function (url, request) {
    const reply = await send.call(this, url, request);
    sent.push({ url: new URL(url), json: reply.content ?? tryParseJson(reply.text) });
    return reply;
  });
  onTestFinished(() => spy.mockRestore());
  return sent;
}

/** Stops the monotonic clock, and gives a function that moves it on. */
export function monotonicClock() {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  return (ms) => void vi.advanceTimersByTime(ms);
}

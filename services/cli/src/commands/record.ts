import { open } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { loadConfig, pushReaderOf, sourcesOf, type ConfigFlags } from '@stallwatch/app';
import { problemsIn, Watcher, type Poll } from '@stallwatch/collector';
import { codeOf, count, iso, messageOf, parseDuration, UserError } from '@stallwatch/core';
import { Queue, redact, runTasks, shutdownSignal, stampNow } from '@stallwatch/runtime';
import { chosenFields, withoutCredentials } from '@stallwatch/sources';
import { printNote } from '../terminal.ts';

export async function record(
  file: string | undefined,
  flags: ConfigFlags & { for?: string },
): Promise<void> {
  const length = flags.for === undefined ? undefined : parseDuration(flags.for);
  if (flags.for !== undefined && !length)
    throw new UserError('--for: write a duration such as 30m.');
  const config = await loadConfig(flags);
  const watchers = await Watcher.forAll(sourcesOf(config, process.env), process.env, {
    ...config,
    readPush: pushReaderOf(config),
  });
  const output = file && file !== '-' ? await create(file) : undefined;
  const writes = new Queue();
  let polls = 0;

  function write({ config, type }: Watcher, poll: Poll): Promise<void> {
    for (const problem of problemsIn(poll)) printNote(`${config.name}: ${problem}`);
    // Stamped as it is queued, so that lines are in time order.
    const { at, clock } = stampNow();
    const head = {
      at: iso(at),
      clock,
      source: config.name,
      type: config.type,
      witness: type.asWitness && type.witness,
      site: config.site,
      nextInMs: poll.timing.nextInMs,
    };
    const line = `${JSON.stringify({ ...head, ...(poll.fault ?? { data: chosenFields(type, poll.data) }) }, hideSecrets)}\n`;
    polls++;
    return writes.run(async () => {
      // Each line is its own gzip member, so an interrupted recording is still readable.
      if (output) await output.appendFile(file?.endsWith('.gz') ? gzipSync(line) : line);
      else process.stdout.write(line);
    });
  }

  printNote(`Recording ${count(watchers.length, 'source')}${length ? '' : ' until Ctrl-C'}.`);
  const timeUp = new AbortController();
  if (length) setTimeout(() => timeUp.abort(), Math.min(length, 2 ** 31 - 1)).unref();
  const tasks = watchers.map(
    (watcher) => (stop: AbortSignal) =>
      watcher.watch(
        (poll) => write(watcher, poll),
        stop,
        (progress) => printNote(`${watcher.config.name}: ${progress}`),
      ),
  );
  await runTasks(tasks, AbortSignal.any([shutdownSignal(), timeUp.signal])).finally(() =>
    output?.close(),
  );
  printNote(`Recorded ${count(polls, 'poll')}.`);
}

const hideSecrets = (_: string, value: unknown): unknown =>
  typeof value === 'string' ? withoutCredentials(redact(value)) : value;

const create = (file: string) =>
  open(file, 'wx').catch((error: unknown) => {
    throw new UserError(
      codeOf(error) === 'EEXIST'
        ? `${file} exists already. Choose another name.`
        : `Cannot write ${file}: ${messageOf(error)}. Choose another place.`,
      { cause: error },
    );
  });

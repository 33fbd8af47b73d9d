import { Writer, type Alert, type Event } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { CutShort, readLines } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import type { Playback } from './playback.ts';
import { LOOKAHEAD } from './recordingClock.ts';

const EVENTS_PER_APPEND = 500;

interface Options {
  playback: Playback;
  /** Given the events that the running services would have logged, alerts included. */
  append?: (events: Event[]) => Promise<void>;
  /** Called if the file is gzip and ends early. The lines before the cut are replayed. */
  onCutShort: () => void;
}

/** Runs a recording through the rules, and returns its alerts, oldest first. */
export async function replayRecording(
  path: string,
  { playback, append, onCutShort }: Options,
): Promise<Alert[]> {
  const sites = new Map<string, { fold: Fold; writer: Writer }>();

  /** The event, and the alerts that the alerter would have logged after it. */
  function apply(event: Event): Event[] {
    const site = sites.get(event.site) ?? {
      fold: new Fold(event.site, VENDORS),
      writer: new Writer(event.site, 'replay alerts'),
    };
    sites.set(event.site, site);
    const changes = site.fold.apply(event);
    return [
      event,
      ...changes.map((change) =>
        site.writer.stamp({ type: 'alert', ...change, replayed: true }, event.at, event.clock),
      ),
    ];
  }

  const unwritten: Event[] = [];
  for await (const [line = '', ...upcoming] of withLookahead(path, onCutShort)) {
    for (const event of playback.eventsFor(line, upcoming).flatMap(apply)) unwritten.push(event);
    if (unwritten.length < EVENTS_PER_APPEND) continue;
    const batch = unwritten.splice(0);
    await append?.(batch);
  }
  if (unwritten.length > 0) await append?.(unwritten);
  return [...sites.values()]
    .flatMap(({ fold }) => fold.alerts)
    .sort((a, b) => Date.parse(a.openedAt) - Date.parse(b.openedAt));
}

async function* withLookahead(path: string, onCutShort: () => void): AsyncIterable<string[]> {
  const window: string[] = [];
  try {
    for await (const line of readLines(path)) {
      if (window.push(line) <= LOOKAHEAD) continue;
      yield window;
      window.shift();
    }
  } catch (error) {
    if (!(error instanceof CutShort) || window.length === 0) throw error;
    onCutShort();
  }
  for (; window.length > 0; window.shift()) yield window;
}

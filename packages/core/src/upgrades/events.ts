import { z } from 'zod';
import { EVENT_VERSION, eventSchema, type Event } from '../model/events.ts';
import { compiled } from '../util/compiled.ts';
import { upgradeAlert, withWellSince } from './alerts.ts';
import { upgradeRecord } from './records.ts';

const version1Schema = z.looseObject({
  v: z.literal(1),
  type: z.string(),
  observed: z.array(z.unknown()).optional(),
  wellFor: z.number().optional(),
  repeats: z.array(z.string()).optional(),
  deferred: z.array(z.string()).optional(),
});

function fromVersion1(event: z.infer<typeof version1Schema>): object {
  // Version 1 has an agent's key for each beat, which says nothing of the time after. So it joins a roll and leaves it.
  const heard = [...(event.repeats ?? []), ...(event.deferred ?? [])];
  return {
    ...event,
    v: EVENT_VERSION,
    ...(event.observed && { observed: event.observed.map(upgradeRecord) }),
    ...(heard.length > 0 && {
      roll: { number: 0, joined: heard, left: heard.map((key) => [key, 0]) },
    }),
    ...(event.type === 'alert' && {
      alert: upgradeAlert(withWellSince(event.alert, event.wellFor)),
    }),
  };
}

const parse = compiled(eventSchema);

/** Reads an event that any release has logged, and gives it in today's format. */
export function parseEvent(json: unknown): z.ZodSafeParseResult<Event> {
  if ((json as { v?: unknown } | null)?.v !== 1) return parse(json);
  try {
    return parse(fromVersion1(version1Schema.parse(json)));
  } catch (error) {
    if (error instanceof z.ZodError) return { success: false, error: error as z.ZodError<Event> };
    throw error;
  }
}

/** The same for the JSON of an event that has been checked before, as in the archive. */
export function readEvent(body: string): Event {
  const { data, error } = parseEvent(JSON.parse(body));
  if (error) throw error;
  return data;
}

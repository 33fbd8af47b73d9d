import { z } from 'zod';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const TERM = /(\d+(?:\.\d+)?)\s*(ms|[smhdw])\s*/g;

/** Reads `90s`, `1h30m` or `2d` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  if (text.trim() === '' || text.replace(TERM, '').trim() !== '') return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(TERM)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
  }
  return total <= 100 * 365 * DAY ? Math.round(total) : undefined;
}

/** The two largest units: `45s`, `12m`, `3h 5m`. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / SECOND));
  const parts = [
    [Math.floor(seconds / 86_400), 'd'],
    [Math.floor(seconds / 3600) % 24, 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  if (first < 0) return '0s';
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount > 0)
    .map(([amount, unit]) => `${amount}${unit}`)
    .join(' ');
}

const DURATION_HINT = 'write a duration with its unit, such as 30s, 5m or 1h30m';

/** A duration as people write it, read as milliseconds. */
export const durationSchema = z.string({ error: DURATION_HINT }).transform((text, context) => {
  const ms = parseDuration(text);
  if (ms === undefined) context.addIssue({ code: 'custom', message: DURATION_HINT });
  return ms ?? z.NEVER;
});

const LAST_INSTANT = Date.UTC(2100, 0);

/** Milliseconds since 1970, within the years that ClickHouse can store. */
export const instantSchema = z.int().min(0).max(LAST_INSTANT);

export const storable = (ms: number): number => Math.min(Math.max(ms, 0), LAST_INSTANT);

export const iso = (ms: number): string => new Date(ms).toISOString();

export const startOfDay = (ms: number): number => ms - (ms % DAY);

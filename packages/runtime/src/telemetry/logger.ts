import { plain } from '@stallwatch/core';
import { pino } from 'pino';
import { redact } from './secrets.ts';

type Write = (fields: object, message: string) => void;

export interface Logger {
  level?: string;
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent';

/** Logs to standard error: JSON lines, or plain ones on a terminal. */
export function createLogger(level: LogLevel): Logger {
  const render = process.stderr.isTTY ? readable : (line: string) => line;
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line: string) => process.stderr.write(render(redact(line))) },
  );
}

function readable(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as Record<string, unknown>;
  const details = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const text = plain([String(msg), ...details].join(' '));
  return `${String(time).slice(11, 19)}Z ${String(level).toUpperCase().padEnd(5)} ${text}\n`;
}

import { loadConfig, tuningOf, type ConfigFlags } from '@stallwatch/app/config';
import { count, listOf } from '@stallwatch/core';
import { forecast } from '@stallwatch/review/forecast';
import { readSaved } from '@stallwatch/sources';
import { printAlerts } from '../alertText.ts';
import type { FormatFlags } from '../table.ts';
import { printNote } from '../terminal.ts';

export async function check(files: string[], flags: ConfigFlags & FormatFlags): Promise<number> {
  const config = await loadConfig(flags, { secrets: false });
  const at = Date.now();
  const saved = await readSaved(files, { at, warn: printNote });
  const polls = saved.map((one) => ({ name: one.type.system, ...one }));
  const alerts = forecast(polls, { site: 'default', policy: tuningOf(config), at });
  const seen = polls.map(({ name, reading }) => count(reading.observed.length, `${name} record`));
  printAlerts(alerts, {
    flags,
    times: false,
    empty: `Nothing is wrong in ${listOf(seen) || 'these files'}.`,
  });
  return alerts.length > 0 ? 1 : 0;
}

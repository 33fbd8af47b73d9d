import { diagnose, loadConfig, sourcesOf, type ConfigFlags, type Diagnosis } from '@stallwatch/app';
import { plain } from '@stallwatch/core';
import { shutdownSignal } from '@stallwatch/runtime';
import { requireKnown } from '../names.ts';
import { paint, print, printJson, type Style } from '../terminal.ts';

const STYLES: Record<Diagnosis['level'], Style> = { ok: 'green', note: 'yellow', problem: 'red' };

export async function doctor(
  names: string[],
  flags: ConfigFlags & { json?: boolean; notify?: boolean },
): Promise<number> {
  const config = await loadConfig(flags);
  // Receivers can be tried before there is anything to watch.
  const sources = sourcesOf(config, process.env, { required: config.receivers.length === 0 });
  requireKnown(
    'source or receiver',
    names,
    [...sources, ...config.receivers].map(({ name }) => name),
  );
  const diagnoses = await diagnose({ config, sources, flags, names }, shutdownSignal());
  if (flags.json) printJson(diagnoses);
  else
    for (const { subject, level, text } of diagnoses)
      print(`${paint(STYLES[level], level.padEnd(8))}${paint('bold', subject)}: ${plain(text)}`);
  return diagnoses.some(({ level }) => level === 'problem') ? 1 : 0;
}

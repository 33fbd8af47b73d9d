import { count, listOf, unique, UserError, type Reading } from '@stallwatch/core';
import { readText } from '@stallwatch/runtime';
import { read, SOURCE_TYPES, type SourceType } from '@stallwatch/sources';
import { printAlerts } from '../alertText.ts';
import { loadConfig, tuningOf, type ConfigFlags } from '../config.ts';
import { forecast } from '../forecast.ts';
import { documentsIn } from '../savedFiles.ts';
import type { FormatFlags } from '../table.ts';
import { remark } from '../terminal.ts';

type Lists = Record<string, unknown[]>;

const MOST_RECORDS = 250_000;

export async function check(files: string[], flags: ConfigFlags & FormatFlags): Promise<number> {
  const config = await loadConfig(flags, { secrets: false });
  const saved = new Map<SourceType, Lists>();
  let records = 0;
  for (const file of files) {
    const name = file === '-' ? 'Standard input' : file;
    for (const document of documentsIn(name, await readText(file))) {
      records += recordsIn(document);
      if (records > MOST_RECORDS) throw tooMany(name);
      if (Array.isArray(document) && document.length === 0)
        remark(`${name} holds an empty list. Check that its account sees what it should.`);
      else gather(saved, name, document);
    }
  }

  const at = Date.now();
  const sightings = [...saved].map(([type, lists]) => {
    const reading = read(type, type.complete?.(lists) ?? lists, { name: type.system, at });
    reportGaps(type.system, reading);
    return { name: type.system, type, reading };
  });
  const alerts = forecast(sightings, { site: 'default', policy: tuningOf(config), at });
  const seen = sightings.map(({ name, reading }) =>
    count(reading.observed.length, `${name} record`),
  );
  printAlerts(alerts, {
    flags,
    times: false,
    empty: `Nothing is wrong in ${listOf(seen) || 'these files'}.`,
  });
  return alerts.length > 0 ? 1 : 0;
}

/** Counted before they are translated, which takes kilobytes for each, however little it holds. */
function recordsIn(document: unknown): number {
  if (Array.isArray(document)) return document.length;
  return SOURCE_TYPES.reduce((total, type) => total + (type.nestedIn?.(document) ?? 0), 1);
}

const tooMany = (name: string): UserError =>
  new UserError(
    `${name} brings the records to over ${MOST_RECORDS.toLocaleString('en')}. Check that it is the right file, or check fewer at a time.`,
  );

/** Says what could not be judged, so that "nothing is wrong" is never a misreading. */
function reportGaps(system: string, { observed, coverage }: Reading): void {
  const skipped = count(coverage.malformed, `malformed ${system} record`);
  if (coverage.malformed > 0 && observed.length === 0)
    throw new UserError(`Found ${skipped}, and no good one. Save the output again, unedited.`);
  if (coverage.malformed > 0) remark(`Skipped ${skipped}, and used the rest.`);
  const strange = observed.filter((one) => one.kind === 'machine' && one.phase === 'unknown');
  if (strange.length === 0) return;
  const statuses = unique(strange.map(({ status }) => `"${status}"`));
  remark(
    `Could not judge ${count(strange.length, `${system} machine`)}: stallwatch does not know the status ${listOf(statuses)}.`,
  );
}

function gather(saved: Map<SourceType, Lists>, name: string, document: unknown): void {
  for (const type of SOURCE_TYPES) {
    const found = type.recognise(document);
    if (!found) continue;
    const lists = saved.get(type) ?? {};
    for (const [key, items] of Object.entries(found)) {
      const list = (lists[key] ??= []);
      for (const item of items) list.push(item);
    }
    saved.set(type, lists);
    return;
  }
  const isRecording =
    typeof document === 'object' && document !== null && 'at' in document && 'source' in document;
  throw new UserError(
    isRecording
      ? `${name} is a recording. Use \`stallwatch replay\` for it.`
      : `${name} is not a Juju status, or a list of MAAS machines, Nova servers or Nomad objects. docs/sources/ shows how to save each.`,
  );
}

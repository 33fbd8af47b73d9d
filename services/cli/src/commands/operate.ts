import { userInfo } from 'node:os';
import type { TargetFlags } from '@stallwatch/app';
import { listOf, plain } from '@stallwatch/core';
import { withApi } from '../api.ts';
import { listCandidates } from '../names.ts';
import type { FormatFlags } from '../table.ts';
import { print, printJson } from '../terminal.ts';

export type Flags = TargetFlags & FormatFlags & { author?: string; comment?: string };

export const authorOf = ({ author }: Flags): string =>
  author ?? process.env.SUDO_USER ?? process.env.USER ?? userInfo().username;

export function confirm(flags: Flags, result: unknown, text: string): void {
  if (flags.json) printJson(result);
  else print(plain(text));
}

export async function ack(id: string, flags: Flags): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('ack', { id, author: authorOf(flags), comment: flags.comment }),
  );
  const { id: incident, title, size, openAlerts } = result.incident;
  confirm(
    flags,
    result,
    openAlerts > 1
      ? `Acknowledged incident ${incident}: ${title}: ${size}.`
      : `Acknowledged ${result.id}: ${result.summary}`,
  );
}

export async function forget(name: string, flags: Flags): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('forget', { name, author: authorOf(flags) }),
  ).catch(listCandidates);
  confirm(
    flags,
    result,
    `Forgot ${listOf(result.forgotten.map((record) => `${record.name} (${record.source})`))}.`,
  );
}

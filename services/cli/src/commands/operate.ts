import { userInfo } from 'node:os';
import type { TargetFlags } from '@stallwatch/app';
import { listOf, plain } from '@stallwatch/core';
import { withApi } from '../api.ts';
import { listCandidates } from '../names.ts';
import type { FormatFlags } from '../table.ts';
import { print, printJson, printNote } from '../terminal.ts';

export type Flags = TargetFlags & FormatFlags & { author?: string; comment?: string };

export const authorOf = ({ author }: Flags): string =>
  author ?? process.env.SUDO_USER ?? process.env.USER ?? userInfo().username;

export function confirm(flags: Flags, result: unknown, text: string): void {
  if (flags.json) printJson(result);
  else print(plain(text));
}

export async function ack(id: string, flags: Flags & { undo?: boolean }): Promise<void> {
  const author = authorOf(flags);
  if (flags.undo) {
    const undone = await withApi(flags, (api) => api('unack', { id, author }));
    const who = undone.formerAuthor ? `${undone.formerAuthor} no longer has` : 'Nobody had';
    return confirm(
      flags,
      undone,
      `${who} incident ${undone.incident.id}: ${undone.incident.title}.`,
    );
  }
  const result = await withApi(flags, (api) => api('ack', { id, author, comment: flags.comment }));
  if (result.formerAuthor && result.formerAuthor !== author)
    printNote(`${result.formerAuthor} had it until now. Tell them that you have taken it over.`);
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

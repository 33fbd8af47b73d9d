import { withClient, type Api, type TargetFlags } from '@stallwatch/app/client';
import type { Output } from '@stallwatch/gateway';
import { printNote, showProgress } from './terminal.ts';

export const withApi = <T>(flags: TargetFlags, use: (api: Api) => Promise<T>): Promise<T> =>
  withClient(flags, (api) => use((name, input) => showProgress(api(name, input))));

/** Call where an empty list could be taken for good news. */
export async function noteIfUnwatched(api: Api): Promise<void> {
  if ((await api('sources')).items.length === 0)
    printNote('Nothing is being watched here. Start `stallwatch run`, or point at its data.');
}

/** Every page of a list, or the first `most` items. */
export async function allOf<Name extends 'status' | 'alerts' | 'incidents'>(
  api: Api,
  name: Name,
  input: Record<string, unknown>,
  limit = Infinity,
): Promise<Output<Name>[]> {
  const pages: Output<Name>[] = [];
  let left = limit;
  do {
    const page = await api(name, {
      ...input,
      limit: Math.min(left, 10_000),
      cursor: pages.at(-1)?.next ?? undefined,
    });
    pages.push(page);
    left -= page.items.length;
  } while (left > 0 && pages.at(-1)?.next);
  return pages;
}

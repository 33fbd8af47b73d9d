import { MINUTE } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { isObject } from '../wire.ts';

/** Some changes move no index: a policy that is edited, or `nomad eval delete -filter`. */
const FULL_READ_EVERY = 5 * MINUTE;

export interface ListReply {
  records: unknown[];
  /** `X-Nomad-Index`: that of the whole table, however small the page. */
  index: string | undefined;
}

/** One of Nomad's lists, which is read again only when its index has moved. */
export class IndexedList {
  #held: { records: unknown[]; version: string | undefined; readAt: number } | undefined;

  constructor(
    private readonly get: (
      query: Record<string, string>,
      signal: AbortSignal,
    ) => Promise<ListReply>,
  ) {}

  async read(signal: AbortSignal): Promise<{ records: unknown[]; skipped: boolean }> {
    const held = this.#held;
    const readAt = monotonic();
    let reply: ListReply | undefined;
    if (held?.version && readAt - held.readAt < FULL_READ_EVERY) {
      const page = await this.get({ per_page: '1' }, signal);
      if (versionOf(page) === held.version) return { records: held.records, skipped: true };
      // Before 1.3, Nomad ignores `per_page` and has already sent the whole list.
      if (page.records.length > 1) reply = page;
    }
    // No paging: Nomad compares its page tokens as text, so pages can repeat without end.
    reply ??= await this.get({}, signal);
    const { records } = reply;
    this.#held = { records, version: versionOf(reply), readAt };
    return { records, skipped: false };
  }

  forget(): void {
    this.#held = undefined;
  }
}

/**
 * Only ever compared for equality, since a restored or replaced cluster counts from lower down.
 * Such a cluster can reach the same index by chance, so the first record's identity is part of it.
 */
function versionOf({ index, records: [first] }: ListReply): string | undefined {
  return index && JSON.stringify([index, isObject(first) && [first.ID, first.SubmitTime]]);
}

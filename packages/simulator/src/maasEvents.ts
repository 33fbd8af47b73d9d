import type { Machine } from './maasMachines.ts';
import type { Answer } from './server.ts';

const LEVELS = ['DEBUG', 'INFO', 'WARNING', 'ERROR'] as const;
export type Level = (typeof LEVELS)[number];

/** Past this many the older half is pruned, so that a long demo does not grow for ever. */
const MAX_KEPT = 200_000;

interface MaasEvent {
  username: string;
  node: string;
  hostname: string;
  id: number;
  level: Level;
  created: string;
  type: string;
  description: string;
}

/** MAAS's table of events, oldest first. */
export class EventFeed {
  events: MaasEvent[] = [];
  lastId = 0;

  add(
    { system_id: node, hostname }: Machine,
    at: number,
    what: Pick<MaasEvent, 'level' | 'type' | 'description'>,
  ): void {
    const created = new Date(at).toUTCString().replace(/(\w+) (\d{4}) (.*) GMT/, '$1. $2 $3');
    this.events.push({ username: 'unknown', node, hostname, id: ++this.lastId, created, ...what });
    if (this.events.length > MAX_KEPT) this.events = this.events.slice(MAX_KEPT / 2);
  }

  /** `isVisible` says whether the caller may see a node. Those of one that was deleted are left out too. */
  query({ pathname, searchParams: query }: URL, isVisible: (node: string) => boolean): Answer {
    const [limit, after, before] = ['limit', 'after', 'before'].map((key) =>
      query.has(key) ? Number(query.get(key)) : undefined,
    );
    if ((limit ?? 0) > 1000)
      return {
        status: 400,
        body: `Requested number of events ${limit ?? 0} is greater than limit: 1000`,
      };
    if (after !== undefined && before !== undefined)
      return {
        status: 400,
        body: 'There is undetermined behaviour when both `after` and `before` are specified.',
      };
    const least = LEVELS.findIndex((level) => level === (query.get('level') ?? 'INFO'));
    const ids = query.getAll('id');
    const found = this.events.filter(
      ({ id, node, level }) =>
        id > (after ?? 0) &&
        id < (before ?? Infinity) &&
        (ids.length === 0 || ids.includes(node)) &&
        LEVELS.indexOf(level) >= least &&
        isVisible(node),
    );
    const size = limit ?? 100;
    const events = (after === undefined ? found.slice(-size) : found.slice(0, size)).reverse();
    const link = (key: string, id = 0): string => `${pathname}?op=query&${key}=${id}`;
    const prev = events.length > 0 ? link('before', events.at(-1)?.id) : null;
    return {
      body: {
        count: events.length,
        events,
        next_uri: link('after', events[0]?.id),
        prev_uri: prev,
      },
    };
  }
}

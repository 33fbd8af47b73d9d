import kafkajs, { type PartitionAssigner } from 'kafkajs';
import { z } from 'zod';

const { MemberAssignment, MemberMetadata } = kafkajs.AssignerProtocol;
const NAME = 'stallwatch-sticky';
const VERSION = 0;
const heldSchema = z.array(z.int());

/**
 * Shares out `partitions` evenly, leaving each with a member that holds it unless that has too many.
 * `holdings` and the result have a list for each member.
 */
export function shareOut(partitions: number[], holdings: number[][]): number[][] {
  const shares = holdings.map((held) => ({ held, given: [] as number[] }));
  type Share = (typeof shares)[number];
  const bySize = (some: Share[]): Share[] =>
    some.toSorted((a, b) => a.given.length - b.given.length);
  const choices = partitions.map((partition) => {
    // A partition has two holders when one of them has missed its session.
    const holders = shares.filter(({ held }) => held.includes(partition));
    return { partition, takers: holders.length > 0 ? holders : shares };
  });
  for (const { partition, takers } of choices.sort((a, b) => a.takers.length - b.takers.length))
    bySize(takers)[0]?.given.push(partition);

  for (;;) {
    const [least, ...rest] = bySize(shares);
    const most = rest.at(-1);
    if (!least || !most || most.given.length - least.given.length < 2) break;
    least.given.push(...most.given.splice(-1));
  }
  return shares.map(({ given }) => given);
}

interface Options {
  topic: string;
  partitions: number;
  /** The partitions that hold a site. They are shared out apart from the empty ones. */
  inUse: number[];
  /** The partitions whose state this member has in memory. */
  held: () => number[];
}

/**
 * Leaves partitions where they are. kafkajs's round robin goes by random member ids, so a rebalance
 * could move every site, and while the database is down no member could load its new ones.
 */
export function stickyAssigner({ topic, partitions, inUse, held }: Options): PartitionAssigner {
  const all = Array.from({ length: partitions }, (_, number) => number);
  const empty = all.filter((number) => !inUse.includes(number));
  return () => ({
    name: NAME,
    version: VERSION,
    protocol: ({ topics }) => ({
      name: NAME,
      metadata: MemberMetadata.encode({
        version: VERSION,
        topics,
        userData: Buffer.from(JSON.stringify(held())),
      }),
    }),
    assign: ({ members }) => {
      const holdings = members.map(({ memberMetadata }) =>
        heldSchema.parse(JSON.parse(String(MemberMetadata.decode(memberMetadata)?.userData))),
      );
      const rounds = [inUse, empty].map((some) => shareOut(some, holdings));
      return Promise.resolve(
        members.map(({ memberId }, index) => ({
          memberId,
          memberAssignment: MemberAssignment.encode({
            version: VERSION,
            assignment: { [topic]: rounds.flatMap((shares) => shares[index] ?? []) },
            userData: Buffer.alloc(0),
          }),
        })),
      );
    },
  });
}

import { groupBy } from '@stallwatch/core';
import type { Cluster } from 'kafkajs';

/** As much as a consumer asks for. */
const BYTES_PER_PARTITION = 2 ** 20;

export interface PartitionOffset {
  partition: number;
  offset: number;
}

export interface FetchedRecord extends PartitionOffset {
  value: Buffer | null;
}

interface FetchResponse {
  responses: {
    partitions: {
      partition: number;
      messages: { offset: string; value: Buffer | null }[];
    }[];
  }[];
}

/** Reads a topic's partitions straight from their leaders, as a member of no consumer group. */
export class Fetcher {
  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
  ) {}

  /** The offset of each partition's oldest record, or the one after its newest. */
  async offsets(partitions: number[], side: 'start' | 'end'): Promise<PartitionOffset[]> {
    const [found] = await this.cluster.fetchTopicsOffset([
      {
        topic: this.topic,
        partitions: partitions.map((partition) => ({ partition })),
        fromBeginning: side === 'start',
      },
    ]);
    return (found?.partitions ?? []).map(({ partition, offset }) => ({
      partition,
      offset: Number(offset),
    }));
  }

  /** The offsets of the newest record and of the oldest (`start`), in each partition that has any. */
  async newest(): Promise<{ partition: number; start: number; offset: number }[]> {
    const all = this.cluster.findTopicPartitionMetadata(this.topic).map((one) => one.partitionId);
    const starts = await this.offsets(all, 'start');
    return (await this.offsets(all, 'end'))
      .map(({ partition, offset }) => ({
        partition,
        start: starts.find((one) => one.partition === partition)?.offset ?? 0,
        offset: offset - 1,
      }))
      .filter(({ start, offset }) => offset >= start);
  }

  /** Fetches from each offset, without waiting for new records. */
  async read(offsets: PartitionOffset[]): Promise<FetchedRecord[]> {
    return (await Promise.all(this.byLeader(offsets).map((some) => this.fetch(some, 0)))).flat();
  }

  /** Groups the offsets by their partition's leader. */
  byLeader(offsets: PartitionOffset[]): PartitionOffset[][] {
    return [...groupBy(offsets, (one) => this.#leaderOf(one)).values()];
  }

  /**
   * Fetches from each offset. All must share a leader, which waits up to `waitMs` for new records.
   */
  async fetch(offsets: PartitionOffset[], waitMs: number): Promise<FetchedRecord[]> {
    if (!offsets[0]) return [];
    const broker = await this.cluster.findBroker({ nodeId: this.#leaderOf(offsets[0]) });
    const partitions = offsets.map(({ partition, offset }) => ({
      partition,
      fetchOffset: String(offset),
      maxBytes: BYTES_PER_PARTITION,
    }));
    const { responses } = (await broker.fetch({
      maxWaitTime: waitMs,
      topics: [{ topic: this.topic, partitions }],
    })) as FetchResponse;
    const fetched = responses.flatMap((response) => response.partitions);
    return offsets.flatMap(({ partition, offset: from }) =>
      (fetched.find((some) => some.partition === partition)?.messages ?? [])
        // A batch comes whole, even if the offset is in its middle.
        .filter(({ offset }) => Number(offset) >= from)
        .map(({ offset, value }) => ({ partition, offset: Number(offset), value })),
    );
  }

  #leaderOf({ partition }: PartitionOffset): string {
    return Object.keys(this.cluster.findLeaderForPartitions(this.topic, [partition]))[0] ?? '';
  }
}

/** How large a run is. `interval` is in milliseconds. */
export type Size = typeof FULL & { seed: number };

export const FULL = {
  machines: 100_000,
  interval: 15_000,
  // Five minutes, which takes in one snapshot.
  rounds: 20,
  changes: 2_000_000,
  historyRows: 20_000_000,
  agentStreams: 2,
  stormRuns: 3,
};

export const TINY: typeof FULL = {
  machines: 2000,
  interval: 300,
  rounds: 10,
  changes: 6000,
  historyRows: 150_000,
  agentStreams: 1,
  stormRuns: 1,
};

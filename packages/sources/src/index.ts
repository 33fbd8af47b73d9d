export * from './registry.ts';
export {
  nameSchema,
  type Client,
  type Peers,
  type PollResult,
  type SourceType,
  type UserData,
} from './source.ts';
export { isWorthReading, readSaved, type Saved } from './saved/read.ts';
export type { Focus } from './source.ts';

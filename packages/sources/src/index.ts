export * from './registry.ts';
export {
  nameSchema,
  type Client,
  type Peers,
  type PollResult,
  type PushReader,
  type SourceType,
  type UserData,
} from './source.ts';
export type { Focus } from './source.ts';

export * from './registry.ts';
export {
  nameSchema,
  type Client,
  type ClientContext,
  type Focus,
  type Peers,
  type PollResult,
  type PushReader,
  type SourceType,
  type UserData,
} from './source.ts';
export { TRIES } from './crashLoops.ts';
export { withoutCredentials } from './likelySecrets.ts';
export { masked } from './logText.ts';

export * from './derived.ts';
export { sourcesOf } from './discover.ts';
export type { ConfigFlags } from './file.ts';
export { checkExposure, loadConfig } from './load.ts';
export { configSchema, tuningSchema, type Config } from './schema.ts';

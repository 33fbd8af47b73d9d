export * from './derived.ts';
export { sourcesOf } from './discover.ts';
export { checkExposure, loadConfig, type ConfigFlags } from './load.ts';
export { configSchema, tuningSchema, type Config } from './schema.ts';

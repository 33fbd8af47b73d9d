export { filesAt, filesIn, type TextFile } from './files/archives.ts';
export { askSecret } from './process/askSecret.ts';
export * from './process/clock.ts';
export { outputOf } from './process/command.ts';
export * from './files/configFile.ts';
export { unlessAborted, waitAtMost, withDeadline } from './network/deadline.ts';
export { dial, type DialOptions } from './network/dial.ts';
export * from './network/http.ts';
export {
  endOfJson,
  exceededJsonLimit,
  JsonScanner,
  tryParseJson,
  tryParseTrustedJson,
} from './files/json.ts';
export * from './process/lifecycle.ts';
export * from './telemetry/logger.ts';
export * from './files/nearest.ts';
export * from './network/network.ts';
export { proxySchema, type ProxyConfig } from './network/proxy.ts';
export {
  describeRoute,
  routeOfKey,
  routeTo,
  type Route,
  type RouteOptions,
} from './network/routes.ts';
export * from './telemetry/problems.ts';
export * from './telemetry/secrets.ts';
export { CutShort, lineAt, readLines, readText, textOf } from './files/textFile.ts';
export * from './network/tls.ts';
export * from './telemetry/tracing.ts';
export * from './process/waiting.ts';
export * from './files/yaml.ts';

export { filesAt, filesIn, type TextFile } from './archives.ts';
export * from './clock.ts';
export * from './configFile.ts';
export { unlessAborted, waitAtMost, withDeadline } from './deadline.ts';
export { dial, type DialOptions } from './dial.ts';
export * from './http.ts';
export {
  endOfJson,
  exceededJsonLimit,
  JsonScanner,
  tryParseJson,
  tryParseTrustedJson,
} from './json.ts';
export * from './lifecycle.ts';
export * from './logger.ts';
export * from './nearest.ts';
export * from './network.ts';
export { proxySchema, type ProxyConfig } from './proxy.ts';
export { describeRoute, routeOfKey, routeTo, type Route, type RouteOptions } from './routes.ts';
export * from './problems.ts';
export * from './secrets.ts';
export { CutShort, lineAt, readLines, readText } from './textFile.ts';
export * from './tls.ts';
export * from './tracing.ts';
export * from './waiting.ts';
export * from './yaml.ts';

export { hasTokens, isLoopback, tokensSchema } from './access.ts';
export { appenderFor } from './appender.ts';
export { callRoute, requireWhole } from './callRoute.ts';
export { readHeartbeats } from './heartbeatBody.ts';
export type { Listener } from './listener.ts';
export type { Timeline } from './review/timeline.ts';
export { parseInput, Refusal, type Context, type Route } from './route.ts';
export type { Hush } from './routes/alerts.ts';
export { ROUTES, type Output, type RouteName } from './routes/index.ts';
export { socketPath } from './socket.ts';

/** The HTTP server is loaded only by a process that serves. */
export const loadListener = () => import('./listener.ts');

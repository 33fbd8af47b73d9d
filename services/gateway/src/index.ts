export { isGuarded, isLoopback } from './access.ts';
export { callRoute } from './callRoute.ts';
export { HttpError } from './httpError.ts';
export type { Listener, ListenerSettings } from './listener.ts';
export type { Context, Route } from './route.ts';
export { ROUTES, type Output, type RouteName } from './routes/index.ts';
export { socketPath } from './socket.ts';

/** The HTTP server is loaded only by a process that serves. */
export const loadListener = () => import('./listener.ts');
export type { IngestAccess } from './heartbeats/ingests.ts';

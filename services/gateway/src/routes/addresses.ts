import type { Route } from '../route.ts';

type Address = Pick<Route, 'method' | 'path' | 'access'>;

/** Where each route is, and who may call it. It is apart from the routes, so that a command can call one without loading them all. */
export const ADDRESSES = {
  status: { method: 'GET', path: '/v1/status', access: 'read' },
  fleet: { method: 'GET', path: '/v1/fleet', access: 'read' },
  facets: { method: 'GET', path: '/v1/facets', access: 'read' },
  outline: { method: 'GET', path: '/v1/outline', access: 'read' },
  sources: { method: 'GET', path: '/v1/sources', access: 'read' },
  timeline: { method: 'GET', path: '/v1/timeline', access: 'read' },
  durations: { method: 'GET', path: '/v1/durations', access: 'read' },
  alerts: { method: 'GET', path: '/v1/alerts', access: 'read' },
  alert: { method: 'GET', path: '/v1/alerts/:id', access: 'read' },
  deliveries: { method: 'GET', path: '/v1/deliveries', access: 'read' },
  report: { method: 'GET', path: '/v1/report', access: 'read' },
  // It changes nothing, but can take an hour of CPU.
  backtest: { method: 'POST', path: '/v1/backtest', access: 'admin' },
  incidents: { method: 'GET', path: '/v1/incidents', access: 'read' },
  incident: { method: 'GET', path: '/v1/incidents/:id', access: 'read' },
  stack: { method: 'GET', path: '/v1/incidents/:id/stack', access: 'read' },
  counts: { method: 'GET', path: '/v1/counts', access: 'read' },
  why: { method: 'GET', path: '/v1/why', access: 'read' },
  find: { method: 'GET', path: '/v1/find', access: 'read' },
  pending: { method: 'GET', path: '/v1/pending', access: 'read' },
  stats: { method: 'GET', path: '/v1/stats', access: 'read' },
  check: { method: 'POST', path: '/v1/check', access: 'read' },
  ack: { method: 'POST', path: '/v1/alerts/:id/ack', access: 'admin' },
  unack: { method: 'DELETE', path: '/v1/alerts/:id/ack', access: 'admin' },
  forget: { method: 'POST', path: '/v1/forget', access: 'admin' },
  sql: { method: 'POST', path: '/v1/sql', access: 'socket' },
  silences: { method: 'GET', path: '/v1/silences', access: 'read' },
  silence: { method: 'POST', path: '/v1/silences', access: 'admin' },
  unsilence: { method: 'DELETE', path: '/v1/silences/:id', access: 'admin' },
  lastPush: { method: 'GET', path: '/v1/sources/:name/records', access: 'read' },
  reload: { method: 'POST', path: '/v1/reload', access: 'admin' },
  reloadWithEnv: { method: 'POST', path: '/v1/reload/env', access: 'socket' },
  health: { method: 'GET', path: '/v1/health', access: 'admin' },
} as const satisfies Record<string, Address>;

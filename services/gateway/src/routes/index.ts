import type { z } from 'zod';
import * as alerts from './alerts.ts';
import * as health from './health.ts';
import * as incidents from './incidents.ts';
import * as operate from './operate.ts';
import * as status from './status.ts';

export const ROUTES = { ...status, ...alerts, ...incidents, ...operate, ...health };

export type RouteName = keyof typeof ROUTES;
export type Output<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['output']>;

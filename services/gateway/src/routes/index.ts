import type { z } from 'zod';
import * as acks from './acks.ts';
import * as alerts from './alerts.ts';
import * as check from './check.ts';
import * as health from './health.ts';
import * as incidents from './incidents.ts';
import * as insight from './insight.ts';
import * as operate from './operate.ts';
import * as pushed from './pushed.ts';
import * as reload from './reload.ts';
import * as silences from './silences.ts';
import * as status from './status.ts';

export const ROUTES = {
  ...status,
  ...alerts,
  ...incidents,
  ...insight,
  ...check,
  ...acks,
  ...operate,
  ...silences,
  ...pushed,
  ...reload,
  ...health,
};

export type RouteName = keyof typeof ROUTES;
export type Output<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['output']>;

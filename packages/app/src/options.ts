import type { AlertChange } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';
import type { Config } from './config/index.ts';

export const SERVICES = ['collector', 'gateway', 'projector', 'alerter'] as const;
type Service = (typeof SERVICES)[number];

/** What one process runs. */
export interface Instance {
  config: Config;
  services: readonly Service[];
  /** The sources that this process polls. Default: all. */
  only?: string[];
  logger: Logger;
  onAlert: (change: AlertChange) => void;
  /** Called once everything has started, with the page's address. */
  onReady: (url: string) => void;
}

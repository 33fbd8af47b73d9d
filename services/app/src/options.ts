import type { AlertChange } from '@stallwatch/core';
import type { Environment, Logger } from '@stallwatch/runtime';
import type { Config } from './config/index.ts';

export const SERVICES = ['collector', 'gateway', 'projector', 'alerter'] as const;
type Service = (typeof SERVICES)[number];

/** What one process runs. */
export interface Instance {
  config: Config;
  services: readonly Service[];
  /** The sources that this process polls. Default: all. */
  only?: string[];
  /** Reads the configuration again, with these variables. */
  load?: (env: Environment) => Promise<Config>;
  /** Calls its listener whenever the process is asked to reload, as by SIGHUP. */
  onReloadRequest?: (reload: () => void) => void;
  logger: Logger;
  onAlert: (change: AlertChange) => void;
  /** Called once everything has started, with the page's address. */
  onReady: (url: string) => void;
}

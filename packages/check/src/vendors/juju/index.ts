import type { SavedOutput } from '../../piece.ts';
import { complete } from './complete.ts';
import { LAYOUTS } from './layouts.ts';
import { nestedIn, recognise } from './saved.ts';
import { readText } from './tables.ts';

export const juju: SavedOutput = {
  system: 'juju',
  command: 'juju status --format json',
  mark: /\b(?:juju-status|agent-state|agent-status|workload-status|application-status|machine-status|status-error|short-name)["']?:|\binstance-id: pending|^(?:machines|applications|services): \{\}/,
  layouts: LAYOUTS,
  openings: [
    /\b(?:model|environment|machines|applications|services):(?: [\w-]+)?$/,
    /\b[a-z][a-z\d-]*\/\d+\*?\s+(?:active|blocked|waiting|maintenance|error|unknown)\s/,
  ],
  recognise,
  readText,
  nestedIn,
  complete,
};

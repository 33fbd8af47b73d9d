// Bundles the simulation and runs it. docs/testing.md describes it.
import { bundle } from '../../scripts/bundle.js';

await bundle(['test/simulation/main.ts'], 'test/simulation/dist');
await import('./dist/main.js');

// Bundles the benchmark as the product is bundled, and runs it. docs/internals/performance.md has the method.
import { bundle } from '../scripts/bundle.js';

await bundle(['bench/main.ts', 'bench/processes/*.ts'], 'bench/dist');
await import('./dist/main.js');

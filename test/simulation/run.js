// Bundles the simulation, since Node 20 runs no TypeScript, and runs it. docs/testing.md describes it.
import { build } from 'esbuild';
import { readFileSync, rmSync } from 'node:fs';

const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('test/simulation/dist', { recursive: true, force: true });
await build({
  entryPoints: ['test/simulation/main.ts'],
  outdir: 'test/simulation/dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys({ ...dependencies, ...optionalDependencies }),
});
await import('./dist/main.js');

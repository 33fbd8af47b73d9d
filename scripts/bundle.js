import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, optionalDependencies, devDependencies } = JSON.parse(
  readFileSync('package.json', 'utf8'),
);

/**
 * Bundles our TypeScript for Node 20, which cannot run it, into an emptied `outdir`.
 * Third-party packages stay outside, and are loaded on demand.
 */
export async function bundle(entryPoints, outdir) {
  rmSync(outdir, { recursive: true, force: true });
  await build({
    entryPoints,
    outdir,
    entryNames: '[name]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: Object.keys({ ...dependencies, ...optionalDependencies, ...devDependencies }),
  });
}

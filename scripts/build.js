// Builds the program and the page into dist/.
import { writeFileSync } from 'node:fs';
import { licencesOf } from './licences.js';

const [{ bundle }, { runbookPlugin }, { build: buildPage }] = await Promise.all([
  import('./bundle.js'),
  import('./runbookPlugin.js'),
  import('vite'),
]).catch((error) => {
  if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
  console.error(
    process.env.npm_config_global === 'true'
      ? 'In a global install, npm does not fetch the tools that build stallwatch. Run `npm pack` with the same git URL, then `npm install --global` with the file that it writes.'
      : 'The tools that build stallwatch are missing. Run `npm install --include=dev` first.',
  );
  process.exit(1);
});

/**
 * The core's helpers sit beside its schemas. Calling zod's builders pure leaves the schemas, and so zod, out of
 * the page. They need a name of their own for that: `z` is also, once minified, Preact's clean-up of effects.
 */
const PURE = 'pureZod';
const nameZod = {
  name: 'name-zod',
  transform: (code, id) =>
    id.includes('/packages/core/') && code.includes('zod')
      ? `import { z as ${PURE} } from 'zod';${code.replace(/(?<![\w.-])z(?=\s*\.\w+[(.])/g, PURE)}`
      : null,
};

const bundled = await bundle(
  ['services/cli/src/main.ts', 'services/gateway/src/workers/worker.ts'],
  'dist',
  { tools: {} },
);

const { output } = await buildPage({
  root: 'services/web',
  configFile: false,
  logLevel: 'warn',
  plugins: [nameZod, runbookPlugin],
  build: {
    outDir: '../../dist/web',
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: false,
    rolldownOptions: {
      treeshake: { manualPureFunctions: [PURE] },
    },
  },
});

const inPage = output.flatMap(({ moduleIds = [] }) => moduleIds);
writeFileSync('dist/licences.txt', licencesOf([...bundled, ...inPage]));

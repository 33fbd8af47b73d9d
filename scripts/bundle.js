import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, optionalDependencies, devDependencies } = JSON.parse(
  readFileSync('package.json', 'utf8'),
);

/** zod's messages in some fifty other languages are half of its size, and each command would have to parse them. */
const zodInEnglish = {
  name: 'zod-in-english',
  setup: (build) =>
    build.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

/**
 * Bundles our TypeScript for Node 20, which cannot run it, into an emptied `outdir`. Gives the files that went in.
 * Libraries go in too, so that users install a tenth as much. Those that the root declares stay outside: chDB is
 * native, kafkajs is patched by the paths of its files, and tinypool starts threads from files of its own. So do
 * `tools`, which only a checkout has.
 */
export async function bundle(entryPoints, outdir, { tools = devDependencies } = {}) {
  rmSync(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints,
    outdir,
    entryNames: '[name]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: Object.keys({ ...dependencies, ...optionalDependencies, ...tools }),
    plugins: [zodInEnglish],
    // A CommonJS library loads Node's own modules with `require`, which an ES module lacks.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    // Names stay, for stack traces and profiles.
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
    metafile: true,
  });
  return Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
}

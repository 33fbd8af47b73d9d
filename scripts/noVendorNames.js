import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const SOURCES = join(import.meta.dirname, '../packages/sources/src');
// A vendor is a folder with an index. The others hold what vendors share.
const folders = readdirSync(SOURCES).filter((name) => existsSync(join(SOURCES, name, 'index.ts')));
const NAMES = [...folders.filter((name) => name !== 'custom'), 'nova', 'keystone'];

/** Splits `jujuModel` and `JUJU_MODEL` too. */
const WORD = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g;

/** An ESLint rule against the name of a source's vendor, in code, strings and comments alike. */
export const noVendorNames = {
  create: (context) => ({
    Program() {
      const { sourceCode } = context;
      const words = [...sourceCode.text.matchAll(WORD)];
      for (const [n, { 0: word, index }] of words.entries()) {
        const spellings = [word, word + (words[n + 1]?.[0] ?? '')];
        const name = NAMES.find((one) => spellings.some((text) => text.toLowerCase() === one));
        if (!name) continue;
        context.report({
          loc: sourceCode.getLocFromIndex(index),
          message: `What is known of ${name} belongs in packages/sources. Pass it in through its Vendor, or on the resource.`,
        });
      }
    },
  }),
};

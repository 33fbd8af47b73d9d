import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The name, version and licence of each library that these files are from, which a bundle must pass on. */
export function licencesOf(files) {
  const folders = files.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const namesByText = new Map();
  for (const folder of [...new Set(folders)].sort()) {
    const read = (name) => readFileSync(join(folder, name), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name))
      .map((entry) => entry.name);
    const text = texts.map(read).join('\n').trim();
    namesByText.set(
      text,
      (namesByText.get(text) ?? new Set()).add(`${name}@${version} (${license})`),
    );
  }
  return [...namesByText]
    .map(([text, names]) => `${[...names].join('\n')}\n\n${text}\n`)
    .join(`\n${'='.repeat(80)}\n\n`);
}

import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { tryParseTrustedJson } from '@stallwatch/runtime';

/** What a source's client last read, so that a restart need not read everything again. It is safe to delete. */
export class CacheFile {
  readonly path: string;

  constructor(dataDir: string, source: string) {
    this.path = join(dataDir, 'cache', `${source}.json`);
  }

  /** Gives nothing if the file is missing or damaged. */
  async read(): Promise<unknown> {
    return tryParseTrustedJson(await readFile(this.path, 'utf8').catch(() => ''));
  }

  async write(value: unknown): Promise<void> {
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    // Renamed into place, so that a crash leaves the last one whole.
    const draft = `${this.path}.new`;
    await writeFile(draft, JSON.stringify(value), { mode: 0o600 });
    await rename(draft, this.path);
  }
}

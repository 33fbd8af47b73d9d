import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { onPath } from './process.ts';

/** Where downloads are kept between runs. */
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'stallwatch');

interface Requirement {
  found: unknown;
  /** Its name, and how to get it. */
  what: string;
}

export interface Download {
  name: string;
  from: string;
  /** On disk. */
  megabytes: number;
  folder: string;
  isThere: () => boolean;
  /** The tool that fetches it. */
  needs: () => Requirement;
  /** The commands that fetch it into a new folder. */
  commands: (folder: string) => string[][];
}

export function requireInstalled(requirements: Requirement[]) {
  const missing = requirements.filter(({ found }) => !found).map(({ what }) => `  ${what}\n`);
  if (missing.length === 0) return;
  throw new Error(
    `These are missing:\n${missing.join('')}Install them, and try again. On Debian or Ubuntu, .ci/run installs those that apt has.`,
  );
}

/** Says what it will fetch, and then does. */
export function fetchMissing(downloads: Download[]) {
  const missing = downloads.filter(({ isThere }) => !isThere());
  if (missing.length === 0) return;
  requireInstalled(missing.map(({ needs }) => needs()));
  console.log(`Fetching into ${CACHE}, which you may delete at any time:`);
  for (const { name, from, megabytes } of missing)
    console.log(`  ${name} from ${from}, about ${megabytes} MB on disk`);
  mkdirSync(CACHE, { recursive: true });
  missing.forEach(fetchOne);
}

/** A fetch that is cut short leaves nothing under the final name. */
function fetchOne({ name, folder, commands }: Download) {
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  for (const [command = '', ...args] of commands(partial)) {
    if (spawnSync(command, args, { stdio: 'inherit' }).status !== 0)
      throw new Error(
        `Could not fetch ${name}: ${command} failed. Check the network, and try again.`,
      );
  }
  renameSync(partial, folder);
}

/** A program that is taken from PATH, or else fetched as the conda-forge package of that name. */
export function condaProgram(name: string, version: string, megabytes: number) {
  const folder = join(CACHE, `${name}-${version}`);
  const fetched = join(folder, 'bin', name);
  const path = () => onPath(name) ?? fetched;
  return {
    name: `${name} ${version}`,
    from: 'conda-forge',
    megabytes,
    folder,
    path,
    isThere: () => existsSync(path()),
    needs: () => ({
      found: onPath('micromamba'),
      what: `${name}: put it on PATH, or install micromamba, which will fetch it`,
    }),
    commands: (into: string) => [
      ['micromamba', 'create', '-y', '-q', '-p', into, '-c', 'conda-forge', `${name}=${version}`],
    ],
  };
}

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseConfig, readText } from '@stallwatch/runtime';
import { z } from 'zod';

const DEFAULT_FILE = 'stallwatch.yaml';

export interface ConfigFlags {
  config?: string;
  dataDir?: string;
  listen?: string;
}

export interface ConfigFile {
  name: string;
  text: string;
}

export async function readConfigFile(flags: ConfigFlags): Promise<ConfigFile> {
  const path =
    flags.config ??
    (process.env.STALLWATCH_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined));
  return { name: path ?? 'defaults', text: path ? await readText(path) : '' };
}

export const beside = ({ name }: ConfigFile, relative: string): string =>
  resolve(dirname(name), relative);

export const dataDirOf = (flags: ConfigFlags, file: ConfigFile, configured?: string): string =>
  flags.dataDir ?? (configured === undefined ? 'stallwatch-data' : beside(file, configured));

const placeSchema = z.object({ dataDir: z.string().optional(), kafka: z.unknown().optional() });

/**
 * Where a running instance would have its socket. On Kafka there is none. The other keys are not checked, which would
 * mean loading every source and receiver.
 */
export function socketDirOf(flags: ConfigFlags, file: ConfigFile): string | undefined {
  const { dataDir, kafka } = parseConfig(placeSchema, { ...file, env: process.env, lenient: true });
  return kafka ? undefined : dataDirOf(flags, file, dataDir);
}

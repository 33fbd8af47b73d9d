import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../servers/process.ts';

const FENCE = /^(`{3,})(\w*)\n([^]*?)^\1$/gm;

export const read = (path: string): string => readFileSync(join(ROOT, path), 'utf8');

export const proseOf = (text: string): string => text.replace(FENCE, '');

export const blocksOf = (text: string, language: string): string[] =>
  [...text.matchAll(FENCE)].flatMap(([, , its, code = '']) => (its === language ? [code] : []));

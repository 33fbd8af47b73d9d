import type { Phase } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { Storage } from './schema.ts';
import { STORAGE } from './statuses.ts';

/** `storage-pg-data-3` is `pg-data/3`, and `unit-my-db-0` is `my-db/0`. */
const nameOf = (tag: string): string => tag.replace(/^[a-z]+-/, '').replace(/-(\d+)$/, '/$1');

export interface AmissStorage {
  name: string;
  /** The unit that it is for. */
  unit: string | undefined;
  phase: Phase;
  status: string;
  message: string | undefined;
}

export const amissStorageIn = (storage: Storage[] | null | undefined): AmissStorage[] =>
  (storage ?? []).flatMap(
    ({ 'storage-tag': tag, 'owner-tag': owner, status: { status, info } }) => {
      const { phase } = meaningOf(STORAGE, status);
      const unit = owner?.startsWith('unit-') ? nameOf(owner) : undefined;
      return phase === 'running'
        ? []
        : { name: nameOf(tag), unit, phase, status, message: info || undefined };
    },
  );

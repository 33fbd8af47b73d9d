import type { TargetFlags } from '@stallwatch/app';
import { listOf } from '@stallwatch/core';
import { withApi } from '../api.ts';
import { confirm } from './operate.ts';

export async function reload(
  flags: TargetFlags & { env?: boolean; json?: boolean },
): Promise<void> {
  const result = await withApi(flags, (api) =>
    flags.env ? api('reloadWithEnv', { env: process.env }) : api('reload'),
  );
  const { changed } = result;
  confirm(
    flags,
    result,
    changed.length > 0
      ? `Reloaded, with new ${listOf(changed, Infinity)}.`
      : 'Reloaded. No setting has changed, and certificates were read again.',
  );
}

import type { Witness } from '@stallwatch/core';
import { z } from 'zod';
import type { SourceType } from '../source.ts';
import { commandClient } from './commandClient.ts';
import { configSchema, type Config } from './config.ts';
import { PushClient } from './pushClient.ts';
import { checkRecord, MAX_RECORDS } from './record.ts';
import { Translation } from './translate.ts';

const dataSchema = z.array(z.unknown().transform(checkRecord)).max(MAX_RECORDS);

type Type = SourceType<Config, z.infer<typeof dataSchema>> & { configSchema: typeof configSchema };

const asWitness = (witness: Witness): Type => ({
  system: 'custom',
  witness,
  asWitness,
  // We know no commands of a system that is the user's own.
  vendor: { name: 'Custom', goesBySourceName: true, kinds: ['machine', 'list'], commands: {} },
  configSchema,
  dataSchema,
  translate(items, reading) {
    const translation = new Translation(items, reading, witness);
    for (const item of items) translation.add(item);
    translation.finish();
  },
  connect(config, { env, readPush }) {
    if (config.command) return Promise.resolve(commandClient(config.command, config, env));
    if (!readPush) throw new Error(`source ${config.name} is pushed, and cannot be polled here`);
    return Promise.resolve(new PushClient(config.name, readPush));
  },
  limitedAccountHint: '',
});

export const custom = asWitness('provider');

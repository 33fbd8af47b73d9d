import {
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, messageOf } from '@stallwatch/core';
import { noticeSchema } from '@stallwatch/notify';
import { tryParseTrustedJson, type Logger } from '@stallwatch/runtime';
import { z } from 'zod';

/** Room for about a hundred open notices. */
const RESERVED_BYTES = 64 * 1024;

/** A notice that was sent to one receiver. It stays until the receiver accepts the one that closes it. */
const entrySchema = z.object({
  receiver: z.string(),
  destination: z.string(),
  subject: z.string(),
  notice: noticeSchema,
  /** Whether the receiver has accepted it. After a timeout it may have the notice though this is false. */
  accepted: z.boolean(),
});
export type Entry = z.infer<typeof entrySchema>;

const bookSchema = z.object({
  entries: z.array(entrySchema),
  /** When each receiver accepted its latest notices, which count towards its quota. */
  acceptedAt: z.record(z.string(), z.array(z.number())),
});

/**
 * The notices that receivers have open, so that they can be ended after a restart. They are kept in a
 * file of their own, since the log or the database may be what has failed.
 */
export class NoticeBook {
  readonly entries: Set<Entry>;
  readonly acceptedAt: Record<string, number[]>;

  constructor(
    private readonly path: string,
    private readonly logger: Logger,
  ) {
    const text = this.#withFile((file) => readFileSync(file, 'utf8'));
    const book = bookSchema.safeParse(tryParseTrustedJson(text ?? '')).data;
    this.entries = new Set(book?.entries);
    this.acceptedAt = book?.acceptedAt ?? {};
    this.save();
  }

  /** Overwrites the file in place, padded to a size reserved at start, so that it works on a full disk. */
  save(): void {
    const json = JSON.stringify({ entries: [...this.entries], acceptedAt: this.acceptedAt });
    this.#withFile((file) => {
      const bytes = Buffer.from(json);
      const padded = Buffer.alloc(
        Math.max(RESERVED_BYTES, bytes.length, fstatSync(file).size),
        ' ',
      );
      bytes.copy(padded);
      writeSync(file, padded);
      fsyncSync(file);
    });
  }

  #withFile<T>(use: (file: number) => T): T | undefined {
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      const file = openSync(this.path, constants.O_RDWR | constants.O_CREAT, 0o600);
      try {
        return use(file);
      } finally {
        closeSync(file);
      }
    } catch (error) {
      this.logger.warn(
        {},
        `Cannot use ${this.path} (${codeOf(error) ?? messageOf(error)}), so a notice that is open at a restart would stay open. Give this process a \`dataDir\` that it can write to`,
      );
      return undefined;
    }
  }
}

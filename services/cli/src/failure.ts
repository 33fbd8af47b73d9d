import { DamagedStore, UserError } from '@stallwatch/core';
import { describeError, redact, RemoteError } from '@stallwatch/runtime';
import { printNote } from './terminal.ts';

/** Tells the user what stopped a command, and returns the exit status. */
export function reportFailure(error: unknown): number {
  if (error instanceof UserError || error instanceof RemoteError || error instanceof DamagedStore) {
    printNote(
      `stallwatch: ${redact(error instanceof RemoteError ? describeError(error) : error.message)}`,
    );
    return 2;
  }
  const details = error instanceof Error ? (error.stack ?? error.message) : String(error);
  printNote(
    `stallwatch has hit a fault of its own. Please report it, with this:\n${redact(details)}`,
  );
  return 70;
}

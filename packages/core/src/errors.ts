/** A fault that the user can mend. Its message says how, and is shown without a stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}

/** Stored data is not as it was written. A fold can do without it, and a command cannot. */
export class DamagedStore extends Error {
  override name = 'DamagedStore';
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and most clients put on their errors, looked for along the causes. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return 'code' in error && typeof error.code === 'string' ? error.code : codeOf(error.cause);
}

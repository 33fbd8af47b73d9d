/** Every error that stallwatch throws on purpose. Callers tell them apart by `code`, never by text. */
export class StallwatchError<Code extends string = string> extends Error {
  constructor(
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.name = new.target.name;
  }
}

export type UserErrorCode = 'INVALID' | 'NOT_FOUND' | 'CONFLICT';

interface UserErrorOptions extends ErrorOptions {
  code?: UserErrorCode;
  /** Fields for a program to read, such as the `candidates` for an ambiguous name. */
  details?: object;
}

/** A mistake that the user can mend. Its message says how, and is shown without a stack trace. */
export class UserError extends StallwatchError<UserErrorCode> {
  readonly details: object;

  constructor(
    message: string,
    { code = 'INVALID', details = {}, ...options }: UserErrorOptions = {},
  ) {
    super(code, message, options);
    this.details = details;
  }
}

/** Stored data is not as it was written. A fold falls back to older data; a command stops. */
export class DamagedStore extends StallwatchError<'DAMAGED_STORE'> {
  constructor(message: string, options?: ErrorOptions) {
    super('DAMAGED_STORE', message, options);
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The code that Node or a library gave the error or one of its causes, such as `ECONNREFUSED`. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof StallwatchError) return codeOf(error.cause);
  return 'code' in error && typeof error.code === 'string' ? error.code : codeOf(error.cause);
}

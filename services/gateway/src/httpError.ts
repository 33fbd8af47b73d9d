import { UserError, type UserErrorCode } from '@stallwatch/core';

export const STATUS_OF: Record<UserErrorCode, number> = {
  INVALID: 400,
  NOT_FOUND: 404,
  CONFLICT: 409,
};

const CODES = Object.keys(STATUS_OF) as UserErrorCode[];

interface HttpErrorOptions extends ErrorOptions {
  details?: object;
  headers?: Record<string, string>;
}

/** A request that cannot be met, with the HTTP status that says so. */
export class HttpError extends UserError {
  readonly headers: Record<string, string>;

  constructor(
    readonly status: number,
    message: string,
    { headers = {}, ...options }: HttpErrorOptions = {},
  ) {
    super(message, { ...options, code: CODES.find((code) => STATUS_OF[code] === status) });
    this.headers = headers;
  }
}

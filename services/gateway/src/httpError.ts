import { UserError, type UserErrorCode } from '@stallwatch/core';

export const STATUS_OF: Record<UserErrorCode, number> = {
  INVALID: 400,
  NOT_FOUND: 404,
  CONFLICT: 409,
};

const CODES = Object.keys(STATUS_OF) as UserErrorCode[];

/** A request that cannot be met, with the HTTP status that says so. */
export class HttpError extends UserError {
  constructor(
    readonly status: number,
    message: string,
    options: ErrorOptions & { details?: object } = {},
  ) {
    super(message, { ...options, code: CODES.find((code) => STATUS_OF[code] === status) });
  }
}

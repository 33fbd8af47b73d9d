import { StallwatchError } from '@stallwatch/core';

/** ClickHouse rejected or failed a statement. `code` is its name for why, such as `ACCESS_DENIED`. */
export class QueryError extends StallwatchError {}

/** The error's code, if ClickHouse gave one of `codes`. */
export const queryErrorCode = (error: unknown, codes: string[]): string | undefined =>
  error instanceof QueryError && codes.includes(error.code) ? error.code : undefined;

export { checkSaved, checkSchema, type Check } from './check.ts';
export { isWorthReading } from './read.ts';

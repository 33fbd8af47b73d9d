let collator: Intl.Collator | undefined;

/** Puts machine 2 before machine 10. `localeCompare` with options would make a collator for each pair. */
export const compareNames = (a: string, b: string): number =>
  (collator ??= new Intl.Collator('en', { numeric: true })).compare(a, b);

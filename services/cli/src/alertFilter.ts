const KEYS = ['site', 'rule', 'severity', 'scope', 'source', 'zone', 'search'] as const;

export interface FilterFlags extends Partial<Record<(typeof KEYS)[number], string>> {
  unclaimed?: boolean;
}

/** The filters that `alerts` and `incidents` share, as the API takes them. */
export const filterOf = (flags: FilterFlags): Record<string, string | undefined> => ({
  ...Object.fromEntries(KEYS.map((key) => [key, flags[key]])),
  unclaimed: flags.unclaimed ? 'true' : undefined,
});

const KEYS = [
  'site',
  'rule',
  'severity',
  'scope',
  'source',
  'zone',
  'search',
  'id',
  'phase',
] as const;

export interface FilterFlags extends Partial<Record<(typeof KEYS)[number], string>> {
  label?: string[];
  unclaimed?: boolean;
}

/** The filters that `alerts` and `incidents` share, as the API takes them. */
export const filterOf = (flags: FilterFlags): Record<string, string | string[] | undefined> => ({
  ...Object.fromEntries(KEYS.map((key) => [key, flags[key]])),
  label: flags.label,
  unclaimed: flags.unclaimed ? 'true' : undefined,
});

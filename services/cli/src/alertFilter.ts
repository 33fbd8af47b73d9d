export interface FilterFlags extends Partial<
  Record<'site' | 'rule' | 'severity' | 'scope' | 'source' | 'zone' | 'search', string>
> {
  unclaimed?: boolean;
}

/** The filters that `alerts` and `incidents` share, as the API takes them. */
export function filterOf({
  site,
  rule,
  severity,
  scope,
  source,
  zone,
  search,
  unclaimed,
}: FilterFlags): Record<string, string | undefined> {
  return {
    site,
    rule,
    severity,
    scope,
    source,
    zone,
    search,
    unclaimed: unclaimed ? 'true' : undefined,
  };
}

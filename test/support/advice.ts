/** The commands for `program` in the alerts' suggestions, also those commented out, which come last. */
export function commandsFor(program, alerts) {
  const lines = alerts.flatMap(({ suggestion }) => suggestion?.split('\n') ?? []);
  const pattern = new RegExp(`^(?:#.*?: )?(${program} .*)`);
  const ordered = lines.toSorted((a, b) => a.startsWith('#') - b.startsWith('#'));
  return [...new Set(ordered.flatMap((line) => pattern.exec(line)?.[1] ?? []))];
}

/** What Grafana and its ClickHouse plugin do to a query before the server sees it. */
export function expand(sql, { from, to, variables }) {
  const interval = Math.max(1, Math.floor((to - from) / 200 / 1000));
  const milli = (time) => `fromUnixTimestamp64Milli(${time})`;
  const macros = {
    fromTime_ms: () => milli(from),
    toTime_ms: () => milli(to),
    toTime: () => `toDateTime(${Math.floor(to / 1000)})`,
    timeFilter_ms: (column) => `${column} >= ${milli(from)} AND ${column} <= ${milli(to)}`,
    timeInterval: (column) =>
      `toStartOfInterval(toDateTime(${column}), INTERVAL ${interval} second)`,
  };
  // As before 4.20, a macro in another's argument is left, and so refused below.
  const withMacros = (text) =>
    text.replace(/\$__(\w+)(?:\(([^()]*)\))?/g, (_, name, argument) => macros[name](argument));

  // Variables come first, in the browser. Any other way of writing one is left, and refused below.
  const expanded = withMacros(
    sql.replace(/\$\{(\w+):percentencode\}/g, (whole, name) =>
      name in variables ? percentEncode(variables[name]) : whole,
    ),
  );
  if (expanded.includes('$')) throw new Error(`An unknown or unescaped variable in: ${expanded}`);
  return expanded;
}

const percentEncode = (text) =>
  encodeURIComponent(text).replace(
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** The type of field that the plugin makes of a ClickHouse type. */
export function fieldType(type) {
  const inner = type.replace(/^(LowCardinality\(|Nullable\()+/, '');
  if (inner.startsWith('DateTime')) return 'time';
  if (/^(U?Int(8|16|32|64)|Float)/.test(inner)) return 'number';
  return inner.startsWith('String') ? 'string' : type;
}

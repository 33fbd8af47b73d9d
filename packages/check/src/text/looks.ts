// Tells what a program printed from what a person wrote, by its looks alone.

/** What tools print in place of an answer. Prose such as "Error rates are fine" matches none. */
const ERRORS = [
  // The words before it are a log's stamps and labels, each with a digit or a sign in it.
  /^(?:[a-z]*[^a-z\s]\S*\s+){0,5}?\[?(?:ERROR|FATAL|CRITICAL)[\]:]?(?:\s|$)/,
  /^(?:[Ee]rror|[Ff]atal|panic|[\w.]*(?:Exception|[a-z]Error))(?: \(.{1,60}?\))?: (?!null$|[Nn]one$|false$)[^\s|>{[]/,
  /^(?:Error|Failed|Unable) (?:[a-z]+ing|from|to) .{1,200}: \S/,
  /^(?:WARNING|Warning):? (?:cannot|could not|unable to|failed to) /,
  /^[EF]\d{4} \d\d:\d\d/,
  /^(?:Traceback \(most recent|Nothing matched specified filter|Unexpected (?:API Error|response code))/,
  /^(?:No \w+\(s\) with prefix|No \w+ with a name or ID|Missing value auth-url|Authori[sz]ation (?:Error|Failed))/,
  /^(?:Unable to establish connection|Failed to discover available|Killed$|Terminated$)/,
  /\(HTTP [45]\d\d\)|: (?:command not found|[Cc]onnection (?:refused|timed out)|i\/o timeout)/,
];

export function isError(line: string): boolean {
  const text = line.slice(0, 500).trim();
  return ERRORS.some((pattern) => pattern.test(text));
}

const TROUBLE =
  /^(?:down|error\w*|fail(?:ed|ure|ing)\b.*|\w+[ _]failed|blocked|broken|lost|unhealthy|degraded|unreachable|suspended|pending|waiting|not ?ready\b.*|evicted|oomkilled|\w+backoff|xxx)$/i;

const cellsIn = (line: string): string[] =>
  line
    .slice(0, 2000)
    .trim()
    .split(/\s{2,}|\t/);

const isShort = (cell: string): boolean => {
  const [, have, wanted] = /^(\d+)\/(\d+)$/.exec(cell) ?? [];
  return Number(have) < Number(wanted);
};

export const hasColumns = (line: string): boolean => cellsIn(line).length > 1;

/** A row with a cell such as `down` or `0/1`, or a field such as `Status: Failed`. */
export function showsTrouble(line: string): boolean {
  const cells = cellsIn(line);
  const [, value] =
    /^[\s"'-]*[\w -]{0,30}?(?:status|state|health|phase|reason|current)["']?\s*[:=]\s*["']?([\w ]+)["',]*$/i.exec(
      line.slice(0, 300),
    ) ?? [];
  if (value) return TROUBLE.test(value);
  return cells.length > 1 && cells.some((cell) => TROUBLE.test(cell) || isShort(cell));
}

export const isBoxed = (line: string): boolean =>
  /^\s*(?:\|.*\|.*\||\+-{2,}\+-|[│┃].*[│┃].*[│┃])/.test(line.slice(0, 2000));

const LABEL = /^[A-Za-z][A-Za-z%#_/()-]*(?: [A-Za-z%#_/()-]+){0,2}$/;

/** Whether `line` is the heading of a table, and `next` its first row. */
export function beginsTable(line: string, next: string): boolean {
  const labels = cellsIn(line);
  const hasState = /\b(?:status|state|health|ready|alive)\b/i.test(line.slice(0, 2000));
  if (labels.length > 1)
    return (
      labels.every((label) => LABEL.test(label)) &&
      (hasState || labels.length > 2) &&
      (hasColumns(next) || (hasState && labels.length > 2))
    );
  // A web page has made each gap one space.
  const words = labels.join().split(' ');
  return (
    hasState &&
    words.length > 2 &&
    words.every((word) => /^[A-Z][A-Za-z/_()-]*$/.test(word)) &&
    Math.abs(next.trim().split(' ').length - words.length) <= 2 &&
    !/[.?!:,]$/.test(next) &&
    (/[\d_/-]/.test(next) || !/[a-z]/.test(line))
  );
}

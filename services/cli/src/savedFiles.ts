import { stripVTControlCharacters } from 'node:util';
import { UserError } from '@stallwatch/core';
import {
  BadYaml,
  endOfJson,
  excessIn,
  jsonIn,
  lineAt,
  parseYaml,
  yamlValue,
} from '@stallwatch/runtime';

const MOST_DOCUMENTS = 100_000;
const ESCAPE = '\u001B';

/** The vendors' tables, which leave out what we need, and how to get the data instead. */
const TABLES: [RegExp, string][] = [
  [
    /^Model\s+Controller|^\[(Services|Machines|Units)\]|^(App\s+Version|Unit\s+Workload|Machine\s+State)/m,
    'juju status --format json',
  ],
  [/^\| ID\s+\| Name|^"ID","Name"/m, 'openstack server list --long -f json'],
  [
    /^ID\s+(Namespace|Type|Node Pool|DC|Job ID|Node ID|Priority)/m,
    "nomad operator api '/v1/jobs?namespace=*' (and likewise nodes, deployments, allocations and evaluations)",
  ],
  [/Hostname\s.{0,200}Power\s.{0,200}Status/, 'maas PROFILE machines read'],
];

/** The documents in a saved file, without the prompts, banners and warnings around them. */
export function documentsIn(name: string, saved: string): unknown[] {
  const text = withoutColour(saved).replace(/^\uFEFF/, '');
  if (text.trim() === '')
    throw new UserError(`${name} is empty. Check that the command which wrote it succeeded.`);
  const whole = jsonIn(text);
  if (whole !== undefined) return [whole];

  const yamlStart = text.search(
    /^(?:["']?(?:model|environment|machines|applications|services)["']?:(?:\s|$)|- [\w ]+:)/m,
  );
  const jsonStart = text.search(JSON_START);
  if (jsonStart >= 0 && (yamlStart < 0 || jsonStart < yamlStart)) return jsonDocuments(name, text);
  if (yamlStart >= 0) return [yamlDocument(name, text, yamlStart)];
  refuseExcess(name, /^\s*\[/.test(text) ? [text] : []);
  const command = TABLES.find(([pattern]) => pattern.test(text.slice(0, 2 ** 16)))?.[1];
  throw new UserError(
    command
      ? `${name} is a table, which leaves out too much. Save the output of: ${command}`
      : `${name} holds neither JSON nor YAML. Save the output of \`juju status --format json\`, \`maas PROFILE machines read\` or \`openstack server list --long -f json\`.`,
  );
}

/** A shell prompt or a log line may begin with a bracket too, but does not go on like this. */
const JSON_START = /^[ \t]*(?:\{\s*["}]|\[\s*[{\]])/m;

function jsonDocuments(name: string, text: string): unknown[] {
  const spans: { start: number; json: string }[] = [];
  for (let from = 0, found; (found = text.slice(from).search(JSON_START)) >= 0;) {
    const start = from + found;
    from = endOfJson(text, start);
    if (spans.push({ start, json: text.slice(start, from) }) > MOST_DOCUMENTS)
      throw tooMuch(name, `has over ${MOST_DOCUMENTS.toLocaleString('en')} documents`);
  }
  refuseExcess(
    name,
    spans.map(({ json }) => json),
  );
  return spans.map(({ start, json }) => {
    const document = jsonIn(json);
    if (document !== undefined) return document;
    throw new UserError(
      `${name}: the JSON that starts on line ${lineAt(text, start)} is cut short or damaged. Save it again, straight to a file with >.`,
    );
  });
}

function refuseExcess(name: string, texts: string[]): void {
  const excess = excessIn(texts);
  if (excess) throw tooMuch(name, excess);
}

const tooMuch = (name: string, excess: string): UserError =>
  new UserError(
    `${name}: the JSON ${excess}. Check that it is the right file, or split it into several.`,
  );

function yamlDocument(name: string, text: string, start: number): unknown {
  // It ends at the first line that is neither indented, nor a key, an item or a comment.
  const length = text.slice(start).search(/^(?![ \t#]|$|- |["']?[\w-]+["']?:(?:\s|$)|\.\.\.$)/m);
  const end = length < 0 ? text.length : start + length;
  const damagedAt = (offset: number): UserError =>
    new UserError(
      `${name}: the YAML is damaged at line ${lineAt(text, offset)}. Save it again, straight to a file with >.`,
    );
  try {
    const document = parseYaml(text.slice(start, end));
    if (/^ +[\w"-]+:/m.test(text.slice(end))) throw damagedAt(end);
    return yamlValue(document);
  } catch (error) {
    if (!(error instanceof BadYaml)) throw error;
    if (error.kind === 'syntax') throw damagedAt(start + error.offset);
    throw new UserError(
      `${name}: ${error.message}. Check that it is the right file, or save it as JSON.`,
    );
  }
}

/** A piece at a time, because one replacement over a whole file would hold all its matches at once. */
function withoutColour(text: string): string {
  if (!text.includes(ESCAPE)) return text;
  const pieces = [];
  for (let from = 0, to; from < text.length; from = to) {
    to = from + 2 ** 16;
    // Cut before a sequence, and not within it.
    const last = text.slice(to - 256, to).lastIndexOf(ESCAPE);
    if (last >= 0) to += last - 256;
    pieces.push(stripVTControlCharacters(text.slice(from, to)));
  }
  return pieces.join('');
}

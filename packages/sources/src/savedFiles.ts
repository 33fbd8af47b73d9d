import { stripVTControlCharacters } from 'node:util';
import { UserError } from '@stallwatch/core';
import {
  BadYaml,
  endOfJson,
  exceededJsonLimit,
  lineAt,
  parseYaml,
  tryParseJson,
  yamlValue,
} from '@stallwatch/runtime';
import { SOURCE_TYPES } from './registry.ts';

const MAX_DOCUMENTS = 100_000;
const ESCAPE = '\u001B';

/** The documents in a saved file, without the prompts, banners and warnings around them. */
export function documentsIn(name: string, content: string): unknown[] {
  const text = withoutColour(content).replace(/^\uFEFF/, '');
  if (text.trim() === '')
    throw new UserError(`${name} is empty. Check that the command which wrote it succeeded.`);
  const whole = tryParseJson(text);
  if (whole !== undefined) return [whole];

  const yamlStarts = SOURCE_TYPES.map(({ saved: { yamlStart } }) =>
    yamlStart ? text.search(yamlStart) : -1,
  );
  const yamlStart = Math.min(...yamlStarts.filter((start) => start >= 0));
  const jsonStart = text.search(JSON_START);
  if (jsonStart >= 0 && jsonStart < yamlStart) return jsonDocuments(name, text);
  if (yamlStart < Infinity) return [yamlDocument(name, text, yamlStart)];
  refuseExcess(name, /^\s*\[/.test(text) ? [text] : []);
  const head = text.slice(0, 2 ** 16);
  const command = SOURCE_TYPES.find(({ saved }) => saved.table.test(head))?.saved.command;
  throw new UserError(
    command
      ? `${name} is a table, which leaves out too much. Save the output of: ${command}`
      : `${name} holds neither JSON nor YAML. ${whatToSave()}`,
  );
}

export const whatToSave = (): string =>
  ['Save the output of one of these:', ...SOURCE_TYPES.map(({ saved }) => saved.command)].join(
    '\n  ',
  );

/** A prompt such as `[me@host]$` also begins with a bracket, so the next character is matched too. */
const JSON_START = /^[ \t]*(?:\{\s*["}]|\[\s*[{\]])/m;

function jsonDocuments(name: string, text: string): unknown[] {
  const spans: { start: number; json: string }[] = [];
  for (let from = 0, found; (found = text.slice(from).search(JSON_START)) >= 0;) {
    const start = from + found;
    from = endOfJson(text, start);
    if (spans.push({ start, json: text.slice(start, from) }) > MAX_DOCUMENTS)
      throw tooMuch(name, `has over ${MAX_DOCUMENTS.toLocaleString('en')} documents`);
  }
  refuseExcess(
    name,
    spans.map(({ json }) => json),
  );
  return spans.map(({ start, json }) => {
    const document = tryParseJson(json);
    if (document !== undefined) return document;
    throw new UserError(
      `${name}: the JSON that starts on line ${lineAt(text, start)} is cut short or damaged. Save it again, straight to a file with >.`,
    );
  });
}

function refuseExcess(name: string, texts: string[]): void {
  const excess = exceededJsonLimit(texts);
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
    if (error.code === 'YAML_SYNTAX') throw damagedAt(start + error.offset);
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
    // Never cut inside an escape sequence.
    const last = text.slice(to - 256, to).lastIndexOf(ESCAPE);
    if (last >= 0) to += last - 256;
    pieces.push(stripVTControlCharacters(text.slice(from, to)));
  }
  return pieces.join('');
}

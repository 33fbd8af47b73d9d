// The JSON Schema of the configuration file, for editors. It may let through what the parser
// refuses, but must not flag what the parser takes.
import { configSchema } from '@stallwatch/app';
import { durationSchema, MATCH_SHAPE, matchSchema } from '@stallwatch/core';
import { tlsSchema, urlSchema } from '@stallwatch/runtime';
import { z } from 'zod';

const VARIABLE = String.raw`\$\{\w+(:-[^}]*)?\}`;

/** Names for the parts that recur, and patterns for what zod checks in code. */
function annotations() {
  const [rule] = Object.values(configSchema.shape.rules.unwrap().shape);
  return z
    .registry()
    .add(configSchema, { title: 'stallwatch configuration' })
    .add(rule.unwrap(), { id: 'rule' })
    .add(matchSchema, { id: 'match' })
    .add(MATCH_SHAPE.name.unwrap(), { id: 'patterns' })
    .add(tlsSchema, { id: 'tls' })
    .add(durationSchema.in, {
      pattern: String.raw`^\s*(\d+(\.\d+)?\s*(ms|[smhdw])\s*)+$`,
      patternErrorMessage: 'Write a duration with its unit, such as 30s, 5m or 1h30m.',
    })
    .add(urlSchema.in, {
      pattern: '^[Hh][Tt][Tt][Pp][Ss]?://',
      patternErrorMessage: 'Write a URL that starts with http:// or https://.',
    })
    .add(configSchema.shape.listen.unwrap().in, {
      pattern: String.raw`^.+:\d+$`,
      patternErrorMessage: 'Write host:port, such as 127.0.0.1:9470.',
    });
}

/** Any text may come from `${NAME}`, which an editor cannot look up. */
function allowVariables(node) {
  if (node.type !== 'string') return node;
  if (node.enum) {
    const { type, enum: choices, ...rest } = node;
    return { ...rest, anyOf: [{ enum: choices }, { type, pattern: VARIABLE }] };
  }
  return { ...node, format: undefined, pattern: node.pattern && `${node.pattern}|${VARIABLE}` };
}

/** A key with nothing after it means the default. */
function allowEmptyKeys(node) {
  if (node.type !== 'object' || !node.properties) return node;
  const orNull = (value) =>
    value.type
      ? { ...value, type: [value.type, 'null'] }
      : { default: value.default, anyOf: [...(value.anyOf ?? [value]), { type: 'null' }] };
  const properties = Object.entries(node.properties).map(([key, value]) => [
    key,
    node.required?.includes(key) ? value : orNull(value),
  ]);
  return { ...node, properties: Object.fromEntries(properties) };
}

export function jsonSchema() {
  const strict = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    metadata: annotations(),
    // A matcher's `label.KEY` is described in zod's own registry, which ours replaces.
    override({ zodSchema, jsonSchema: node }) {
      const { patternProperties } = z.globalRegistry.get(zodSchema) ?? {};
      if (patternProperties)
        Object.assign(node, { patternProperties, additionalProperties: false });
    },
  });
  // A reviver visits every node, children first.
  const lenient = JSON.parse(JSON.stringify(strict), (_, node) =>
    node?.type ? allowEmptyKeys(allowVariables(node)) : node,
  );
  // A file of nothing but comments is valid too.
  return `${JSON.stringify({ ...lenient, type: ['object', 'null'] }, null, 2)}\n`;
}

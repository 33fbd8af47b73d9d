import type { z } from 'zod';
import { openApiDocument } from '../../services/gateway/src/openapi.ts';
import { ROUTES } from '../../services/gateway/src/routes/index.ts';
import type { Route } from '../../services/gateway/src/route.ts';
import { blocks, code, codeList, sentence, table } from './markdown.ts';

type Schema = z.core.JSONSchema.BaseSchema;

interface Body {
  content: { 'application/json': { schema: Schema } };
}

interface Parameter {
  name: string;
  required: boolean;
  schema: Schema;
}

interface Operation {
  summary: string;
  description: string;
  parameters: Parameter[];
  requestBody?: Body;
  responses: Record<string, Body>;
}

/** Of a body that is one object or a list of them, the fields of one. */
function fieldsOf(body: Body | undefined): Parameter[] {
  const schema = body?.content['application/json'].schema;
  const { properties = {}, required = [] } =
    schema?.anyOf?.[0] ?? (schema?.items as Schema | undefined) ?? schema ?? {};
  return Object.entries(properties).map(([name, field]) => ({
    name,
    required: required.includes(name),
    schema: field as Schema,
  }));
}

function parameterRow({ name, required, schema }: Parameter): string[] {
  const fallback = schema.default === undefined ? '' : code(JSON.stringify(schema.default));
  const meaning = [
    schema.description && sentence(schema.description),
    schema.enum && `One of ${codeList(schema.enum.map(String))}.`,
    schema.maximum !== undefined && `At most ${schema.maximum.toLocaleString('en')}.`,
  ];
  return [code(name), required ? 'required' : fallback, meaning.filter(Boolean).join(' ')];
}

function section(route: string, operation: Operation): string {
  const { summary, description, parameters, requestBody, responses } = operation;
  const reply = fieldsOf(responses[200] ?? responses[202]).map(({ name }) => name);
  return blocks(
    `### ${code(route)}`,
    `${sentence(summary)} ${description}`,
    table(
      ['Parameter', 'Default', 'Meaning'],
      [...parameters, ...fieldsOf(requestBody)].map(parameterRow),
    ),
    `The reply has ${codeList(reply)}.`,
  );
}

const keysOf = (schema: z.ZodType): string => codeList(Object.keys((schema as z.ZodObject).shape));

export function apiReference(): string {
  const { paths } = openApiDocument() as { paths: Record<string, Record<string, Operation>> };
  const socketOnly = Object.values<Route>(ROUTES).filter(({ access }) => access === 'socket');
  return blocks(
    '## Routes',
    Object.entries(paths)
      .sort(([a], [b]) => a.localeCompare(b, 'en'))
      .flatMap(([path, methods]) =>
        Object.entries(methods).map(([method, operation]) =>
          section(`${method.toUpperCase()} ${path}`, operation),
        ),
      ),
    '## Routes on the socket only',
    table(
      ['Route', 'Does', 'Takes', 'Gives'],
      socketOnly.map(({ method, path, summary, input, output }) => [
        code(`${method} ${path}`),
        sentence(summary),
        keysOf(input),
        keysOf(output),
      ]),
    ),
  );
}

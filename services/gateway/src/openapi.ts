import { heartbeatSchema } from '@stallwatch/core';
import { recordsSchema } from '@stallwatch/sources/push';
import { z } from 'zod';
import { heartbeatBodySchema, receiptSchema } from './heartbeats/body.ts';
import { pushReceiptSchema } from './pushFeed.ts';
import type { Route } from './route.ts';
import { ROUTES } from './routes/index.ts';

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  return rest;
}

const content = (schema: object): object => ({ content: { 'application/json': { schema } } });

const responses = (status: number, output: z.ZodType): object => ({
  [status]: { description: 'Done', ...content(jsonSchema(output, 'output')) },
  default: {
    description: 'What went wrong, and what to do',
    ...content(jsonSchema(z.looseObject({ error: z.string() }), 'output')),
  },
});

function operation(name: string, { method, path, summary, access, input, output }: Route): object {
  const { properties = {}, required = [] } = jsonSchema(input, 'input');
  const inPath = (key: string): boolean => path.includes(`:${key}`);
  const inBody = Object.entries(properties).filter(([key]) => method === 'POST' && !inPath(key));
  const parameters = Object.entries(properties)
    .filter(([key]) => method !== 'POST' || inPath(key))
    .map(([key, schema]) => ({
      name: key,
      in: inPath(key) ? 'path' : 'query',
      required: required.includes(key),
      schema,
    }));
  const body = {
    type: 'object',
    properties: Object.fromEntries(inBody),
    required: required.filter((key) => !inPath(key)),
  };
  return {
    operationId: name,
    summary,
    description: `Where tokens are configured, this needs the ${access} token.`,
    parameters,
    requestBody: method === 'POST' ? { required: true, ...content(body) } : undefined,
    responses: responses(200, output),
  };
}

/** The network API, described from the schemas that check its requests. */
export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {
    '/v1/heartbeats': {
      post: {
        operationId: 'heartbeats',
        summary: 'Report that one machine, or several, are alive',
        description: 'Where tokens are configured, this needs an ingest token.',
        parameters: [{ name: 'site', in: 'query', required: false, schema: { type: 'string' } }],
        requestBody: {
          required: true,
          content: {
            'application/json': { schema: jsonSchema(heartbeatBodySchema, 'input') },
            'application/x-ndjson': { schema: jsonSchema(heartbeatSchema, 'input') },
          },
        },
        responses: responses(202, receiptSchema),
      },
    },
    '/v1/sources/{name}/records': {
      put: {
        operationId: 'push',
        summary: 'Replace all records of a custom source with this JSON array',
        description: "This always needs that source's own `token`, and takes no other.",
        security: [{ token: [] }],
        parameters: [{ name: 'name', in: 'path', required: true, schema: { type: 'string' } }],
        requestBody: { required: true, ...content(jsonSchema(recordsSchema, 'input')) },
        responses: responses(200, pushReceiptSchema),
      },
    },
  };
  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    if (route.access === 'socket') continue;
    (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {})[route.method.toLowerCase()] = operation(
      name,
      route,
    );
  }
  return {
    openapi: '3.1.0',
    info: { title: 'stallwatch', version: '1' },
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    security: [{ token: [] }, {}],
    paths,
  };
}

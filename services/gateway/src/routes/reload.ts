import { z } from 'zod';
import { HttpError } from '../httpError.ts';
import { route, type Context } from '../route.ts';
import { ADDRESSES } from './addresses.ts';

const output = z.object({
  changed: z.array(z.string()).describe('The keys of the configuration that now differ'),
});

function reloadIn(context: Context, env?: Record<string, string>): Promise<z.infer<typeof output>> {
  if (context.reload) return context.reload(env);
  throw new HttpError(
    409,
    'No `stallwatch run` was reached. Point at its data with --data-dir or --config, or at its gateway with --url, or send it SIGHUP.',
  );
}

export const reload = route({
  ...ADDRESSES.reload,
  summary:
    'Make this process read its configuration again. A bad one gives 400, and the old one stays',
  despiteDamage: true,
  input: z.strictObject({}),
  output,
  handle: (_, context) => reloadIn(context),
});

export const reloadWithEnv = route({
  ...ADDRESSES.reloadWithEnv,
  summary: 'Read the configuration again, with new values for the variables that it names',
  despiteDamage: true,
  input: z.strictObject({ env: z.record(z.string(), z.string()) }),
  output,
  handle: ({ env }, context) => reloadIn(context, env),
});

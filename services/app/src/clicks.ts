import { isWorse, UserError } from '@stallwatch/core';
import { callRoute, ROUTES, type Context } from '@stallwatch/gateway';
import { BUTTON_SILENCE, type Click, type ClickOutcome } from '@stallwatch/notify';
import { z } from 'zod';

const conflictSchema = z.object({ ack: z.object({ author: z.string() }) });

/**
 * Does what a button in chat asks, by the API's own routes. They go by the store and the log, so it
 * works in an alerter that does not have the incident's site.
 */
export async function actOn(click: Click, context: Context): Promise<ClickOutcome> {
  const { incident: id, author, heldBy } = click;
  try {
    const { incident } = await callRoute(ROUTES.incident, { id }, context);
    const { resolvedAt, severity } = incident;
    if (resolvedAt) return { result: 'ended' };
    if (isWorse(severity, click.severity)) return { result: 'worse', severity };
    if (click.verb === 'acknowledge') {
      await callRoute(ROUTES.ack, { id, author, heldBy }, context);
      return { result: 'acknowledged' };
    }
    const silence = { alert: id, duration: BUTTON_SILENCE, key: click.id, author };
    const { endsAt } = await callRoute(ROUTES.silence, silence, context);
    return { result: 'silenced', endsAt: Date.parse(endsAt) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (error.code === 'NOT_FOUND')
      throw new UserError(
        'it does not know this incident. If that is new, click again in a moment. If two installations share a chat app, give each its own.',
      );
    if (error.code !== 'CONFLICT') throw error;
    const { ack } = conflictSchema.safeParse(error.details).data ?? {};
    return ack ? { result: 'taken', by: ack.author } : { result: 'ended' };
  }
}

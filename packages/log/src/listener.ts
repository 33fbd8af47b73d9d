import { messageOf, type Event } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';
import type { ListenOptions } from './log.ts';

/** Passes on the events that were asked for. A failure of `onEvent` must not fail the log. */
export function listenerFor(
  { sites, types }: ListenOptions,
  onEvent: (event: Event) => void,
  logger: Logger,
): (event: Event) => void {
  return (event) => {
    if (!types.includes(event.type) || !sites.includes(event.site)) return;
    try {
      onEvent(event);
    } catch (error) {
      logger.error(
        {},
        `Could not act on a ${event.type} event. Please report this: ${messageOf(error)}`,
      );
    }
  };
}

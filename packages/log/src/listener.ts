import { messageOf, type Event } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';

/** Passes on the events that were asked for. A failure of `onEvent` must not fail the log. */
export function listenerFor(
  { sites, type }: { sites: string[]; type: string },
  onEvent: (event: Event) => void,
  logger: Logger,
): (event: Event) => void {
  return (event) => {
    if (event.type !== type || !sites.includes(event.site)) return;
    try {
      onEvent(event);
    } catch (error) {
      logger.error({}, `Could not act on a ${type} event. Please report this: ${messageOf(error)}`);
    }
  };
}

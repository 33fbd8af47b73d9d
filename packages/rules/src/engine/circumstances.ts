import { isFresh, isListening, type Site } from '@stallwatch/core';

/**
 * What rules can read of a site, apart from its records and the times of its last polls. It seldom changes,
 * so when it does, every subject that has looked beyond its own records is evaluated again.
 */
export const circumstancesOf = (site: Site): object => ({
  isConfigured: site.services.configuredAt !== undefined,
  isListening: isListening(site),
  sources: Array.from(site.sources.values(), (source) => {
    const { readAt, heardAt, workingAt, nextInMs, collector, absent, ...steady } = source;
    return { ...steady, isFresh: isFresh(site, source) };
  }),
});

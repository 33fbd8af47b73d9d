// The replies that only a closer look asks for.
import type { Answer } from './server.ts';

/** MAAS downloads a new image's files after it has listed it. */
export const bootResource = (resource: object, complete: boolean): Answer => ({
  body: {
    ...resource,
    sets: {
      '20261201': {
        version: '20261201',
        label: 'stable',
        complete,
        ...(!complete && { progress: 0 }),
      },
    },
  },
});

export const subnetStatistics = (available: number): Answer => ({
  body: {
    num_available: available,
    num_unavailable: 254 - available,
    total_addresses: 254,
    usage: 1 - available / 254,
    ip_version: 4,
  },
});

/** A script that ran on a disk is given as `smartctl-validate on sda`. */
export function scriptResults(failed: string[]): Answer {
  const result = (script: string): object => {
    const [name, disk] = script.split(' on ');
    const hasFailed = failed.includes(script);
    return {
      name,
      status_name: hasFailed ? 'Failed' : 'Passed',
      exit_status: Number(hasFailed),
      parameters: disk ? { storage: { type: 'storage', value: { name: disk } } } : {},
      suppressed: false,
    };
  };
  return { body: { results: ['20-maas-01-install-lldpd', ...failed].map(result) } };
}

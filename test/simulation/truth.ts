// Whether each receiver ends with what is true. The checker has judged `open` by what was done to the fleet.
import { groupBy, worstSeverity } from '@stallwatch/core';

const LISTS = {
  webhook: (has, open) => [
    [...has].map(([id, severity]) => `${id} ${severity}`),
    open.map(({ id, severity }) => `${id} ${severity}`),
  ],
  alertmanager: (has, open) => [
    [...has.values()].map((labels) => `${labels.stallwatch_id} ${labels.severity}`),
    open.map(({ id, severity, preexisting }) => `${id} ${preexisting ? 'info' : severity}`),
  ],
  pagerduty(has, open) {
    const paging = open.filter(({ preexisting }) => !preexisting);
    const incidents = groupBy(paging, ({ incident }) => incident);
    const isCritical = (id) => worstSeverity(incidents.get(id) ?? []) === 'critical';
    // PagerDuty cannot be told that an incident has become milder.
    const describe = (id, severity) => `${id}${isCritical(id) ? ` ${severity}` : ''}`;
    return [
      [...has].map(([key, severity]) => describe(key.split('-')[0], severity)),
      [...incidents.keys()].map((id) => describe(id, 'critical')),
    ];
  },
};

export function untruths(receivers, open) {
  return receivers.flatMap(({ name, destination }) => {
    const lists = LISTS[destination.type](destination.open, [...open.values()]);
    const [has, wanted] = lists.map((list) => list.sort().join(', '));
    return has === wanted
      ? []
      : `the receiver ${name} ends with "${has}" open, and not "${wanted}"`;
  });
}

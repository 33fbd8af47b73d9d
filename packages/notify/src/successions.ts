import { isWorse, type Alert, type AlertChange } from '@stallwatch/core';

export interface Succession {
  old: Alert;
  successor: Alert;
  /** The successor is a new alert on the same subject. Otherwise it is, say, the hypervisor's for a guest's. */
  isInherited: boolean;
}

/** The alerts that give way in these changes to one that is no worse. `logged` gives an alert as it was before them. */
export function successionsIn(
  changes: AlertChange[],
  logged: (id: string) => Alert | undefined,
): Succession[] {
  const unlogged = new Map(changes.map(({ alert }) => [alert.id, alert]));
  return changes
    .flatMap(({ alert, inherits = [] }): Succession[] => {
      const inherited = inherits
        .flatMap((id) => logged(id) ?? unlogged.get(id) ?? [])
        .map((old) => ({ old, successor: alert, isInherited: true }));
      const id = alert.supersededBy;
      const successor = id ? (unlogged.get(id) ?? logged(id)) : undefined;
      // An ack on a failure that was there at the first poll must not hide a new one.
      if (!successor || (alert.preexisting && !successor.preexisting)) return inherited;
      return [...inherited, { old: logged(alert.id) ?? alert, successor, isInherited: false }];
    })
    .filter(({ old, successor }) => !isWorse(successor.severity, old.severity));
}

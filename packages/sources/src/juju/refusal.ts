import type { Constraints, Refusal } from '@stallwatch/core';
import { imageRefusal } from '../maas/images.ts';
import { parseMaasConstraints } from './constraints.ts';

/** What the provider said, out of the message in which Juju passes it on. */
export function refusalIn(message: string, wants: Constraints): Refusal | undefined {
  const cause = message
    .slice(0, 4000)
    .replace(/^failed to start machine \S+ \((.*)\), retrying in .*$/s, '$1')
    .replace(/^failed to start machine .*? with new availability zone: /s, '');

  const listed = /No available (?:machine|node) matches constraints: ?(.*)$/s.exec(cause)?.[1];
  // The table that `juju status` prints cuts long messages, and half the constraints would give the wrong reason.
  if (listed?.endsWith('...')) return undefined;
  if (listed !== undefined) {
    return {
      type: 'constraints',
      constraints: { ...parseMaasConstraints(listed), zones: wants.zones },
    };
  }
  const instanceId = /No machine with system ID (\S+) available/.exec(cause)?.[1];
  if (instanceId) return { type: 'constraints', constraints: { instanceId } };
  if (
    /No (machine|node) available|No such (tag|zone|pool)|suitable availability zone for machine/.test(
      cause,
    )
  ) {
    return { type: 'constraints', constraints: wants };
  }

  const floating = /cannot (?:assign public address|allocate a public IP)[^:]*: (.*)$/s.exec(
    cause,
  )?.[1];
  if (floating) return { type: 'floating-ip', text: floating };
  const quota = /(Quota exceeded[^"\n]*|Maximum number of [^"\n]* exceeded)/i.exec(cause)?.[1];
  if (quota) return { type: 'quota', text: quota };
  const fault =
    /with fault "(.*)"/s.exec(cause)?.[1] ?? /No valid host was found[^"\n]*/.exec(cause)?.[0];
  return fault ? { type: 'fault', text: fault } : imageRefusal(cause, wants.arch);
}

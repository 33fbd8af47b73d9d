import { unique } from '@stallwatch/core';
import { isMalformed } from '../wire.ts';
import type { FullStatus } from './schema.ts';

/** For an application's name: the applications that it is related to, and those that provide for it. */
export function relationsIn({
  applications,
  relations,
}: FullStatus): Record<'related' | 'requires', (name: string) => string[]> {
  const related = new Map<string, string[]>();
  const requires = new Map<string, string[]>();
  const add = (edges: typeof related, from: string, to: string): void => {
    if (from !== to) edges.set(from, [...(edges.get(from) ?? []), to]);
  };
  for (const [name, application] of Object.entries(applications ?? {})) {
    const others = isMalformed(application) ? [] : Object.values(application.relations ?? {});
    for (const other of others.flatMap((names) => names ?? [])) add(related, name, other);
  }
  for (const relation of relations ?? []) {
    const endpoints = isMalformed(relation) ? [] : relation.endpoints;
    for (const { application, role } of endpoints) {
      for (const other of endpoints) {
        add(related, application, other.application);
        if (role === 'requirer') add(requires, application, other.application);
      }
    }
  }
  const of = (edges: typeof related) => (name: string) => unique(edges.get(name) ?? []).sort();
  return { related: of(related), requires: of(requires) };
}

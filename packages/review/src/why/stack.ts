import {
  alertSchema,
  compareNames,
  groupBy,
  healthSchema,
  iso,
  machinesIn,
  PHASES,
  placeOf,
  shownAs,
  standsOn,
  Subject,
  sumBy,
  underAlert,
  workOn,
  worstOf,
  type Alert,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { listAlerts } from '@stallwatch/store';
import { eachPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';
import { resolveIncident } from '../alerts/incidents.ts';
import { enginesAt, type States } from './refold.ts';

const MAX_ALERTS = 10_000;
const LIMITS = { brief: { branches: 5, boxes: 60 }, all: { branches: 1000, boxes: 2000 } };

const boxSchema = z.object({
  depth: z.int().describe('A box comes after the one that it stands on, one level deeper'),
  id: z.string().nullable().describe('Null if no source lists it'),
  kind: z.string().nullable(),
  name: z.string(),
  source: z.string(),
  scope: z.string(),
  phase: z.enum(PHASES).nullable().describe('This and `status` are of its worst witness'),
  health: healthSchema.nullable(),
  status: z.string(),
  alert: alertSchema.pick({ id: true, rule: true, severity: true }).nullable(),
  waits: z.boolean().describe('It does not stand on the other, but waits on it'),
  more: z.int().describe('How many more stand on it than are shown'),
});
type Box = z.infer<typeof boxSchema>;

export const stackSchema = z.object({
  at: z.iso.datetime(),
  boxes: z.array(boxSchema),
  more: z.int().describe('How many more stand on nothing that is shown'),
});
export type Stack = z.infer<typeof stackSchema>;

interface Node {
  box: Omit<Box, 'depth' | 'more'>;
  /** The key of the node that it stands on. Empty on the ground. */
  on: string;
}

const BLANK = {
  id: null,
  kind: null,
  source: '',
  scope: '',
  phase: null,
  health: null,
  status: '',
  alert: null,
  waits: false,
};

/** What an incident's subjects stand on, and what stands on them. One that has ended is shown as its last alert opened. */
export async function stackOf(
  states: States,
  query: { id: string; at?: number; all?: boolean },
): Promise<Stack> {
  const { id, site, resolvedAt } = await resolveIncident(states.db, query.id, query.at);
  const state = resolvedAt ? 'all' : 'open';
  const { items: alerts } = await listAlerts(states.db, {
    incident: id,
    at: query.at,
    state,
    limit: MAX_ALERTS,
  });
  const at = resolvedAt ? Date.parse(alerts[0]?.openedAt ?? resolvedAt) : query.at;
  const [engine] = await enginesAt(states, { site, at });
  const nodes = new Nodes(engine?.site);
  await eachPaced(alerts, (alert) => nodes.addAlert(alert));
  return { at: iso(at ?? Date.now()), ...nodes.layOut(query.all ? LIMITS.all : LIMITS.brief) };
}

class Nodes {
  readonly #all = new Map<string, Node>();

  constructor(private readonly site: Site | undefined) {}

  addAlert({ id, rule, severity, subject: named, affected, hosts }: Alert): void {
    const { site } = this;
    const subject = site && Subject.of(site, site.get(named.id));
    const key = site && subject ? this.#add(site, subject, hosts) : named.id;
    const node = this.#all.get(key) ?? {
      box: { ...BLANK, kind: named.kind, name: named.name },
      on: '',
    };
    this.#all.set(key, node);
    node.box.alert = { id, rule, severity };
    node.box.health &&= underAlert(node.box.health);
    if (!site || !subject) return;

    const machines =
      subject.lead.role === 'domain'
        ? machinesIn(site, subject.lead)
        : subject.isMachine
          ? [subject]
          : [];
    const work = machines
      .flatMap((machine) => workOn(site, machine))
      .filter(({ phase }) => phase !== 'finished');
    const above = [...machines, ...work.flatMap((record) => Subject.of(site, record) ?? [])];
    for (const one of above) this.#add(site, one, hosts, key);
    const shown = new Set(above.flatMap(({ own }) => own.map(({ name }) => name)));
    for (const name of affected.filter((one) => !shown.has(one)))
      this.#all.set(`${key} ${name}`, { box: { ...BLANK, name, waits: true }, on: key });
  }

  /** Adds a subject and all that is under it, and gives its key. */
  #add(site: Site, subject: Subject, hosts: string[], fallback?: string): string {
    const key = subject.lead.id;
    if (this.#all.has(key)) return key;
    const node = { box: boxOf(site, subject), on: '' };
    // Stored before the recursion, since hypervisors that are matched by name can form a cycle.
    this.#all.set(key, node);
    const under = Subject.of(site, recordUnder(site, subject, hosts));
    const zone = placeOf(site, subject.own).zone || subject.is('domain')?.hardware?.zone;
    const scope = Subject.of(site, site.get(subject.lead.scope));
    if (under) node.on = this.#add(site, under, hosts);
    else if (fallback) node.on = fallback;
    else if (zone && subject.lead.kind !== 'zone') {
      node.on = `zone ${zone}`;
      this.#all.set(node.on, { box: { ...BLANK, kind: 'zone', name: zone }, on: '' });
    } else if (scope && scope.lead !== subject.lead) node.on = this.#add(site, scope, hosts);
    if (this.#standsOn(node.on, key)) node.on = '';
    return key;
  }

  #standsOn(key: string, ground: string): boolean {
    return key !== '' && (key === ground || this.#standsOn(this.#all.get(key)?.on ?? '', ground));
  }

  /** From the ground up, the worst branches first. */
  layOut(limits: { branches: number; boxes: number }): Omit<Stack, 'at'> {
    const above = groupBy(this.#all, ([, { on }]) => on);
    const weightOf = ([key, { box }]: [string, Node]): number =>
      (box.alert
        ? box.alert.severity === 'critical'
          ? 10_000
          : 100
        : Number(box.health !== 'well')) + sumBy(above.get(key) ?? [], weightOf);
    const boxes: Box[] = [];
    const visit = (on: string, depth: number): number => {
      const branches = (above.get(on) ?? [])
        .map((entry) => ({ entry, weight: weightOf(entry) }))
        .sort(
          (a, b) => b.weight - a.weight || compareNames(a.entry[1].box.name, b.entry[1].box.name),
        );
      let shown = 0;
      for (const {
        entry: [key, node],
      } of branches.slice(0, limits.branches)) {
        if (boxes.length >= limits.boxes) break;
        const box = { ...node.box, depth, more: 0 };
        boxes.push(box);
        box.more = visit(key, depth + 1);
        shown++;
      }
      return branches.length - shown;
    };
    return { more: visit('', 0), boxes };
  }
}

/** A workload stands on many nodes, so only one that its alert blames counts. */
function recordUnder(site: Site, subject: Subject, hosts: string[]): Resource | undefined {
  const { lead, own } = subject;
  if (lead.role === 'workload')
    return subject
      .parts('replica')
      .map((replica) => standsOn(site, replica))
      .find((node) => node && hosts.includes(node.name));
  const zones = own.map((one) => ('zone' in one ? site.get(one.zone) : undefined));
  return [...own.map((one) => standsOn(site, one)), ...zones].find(Boolean);
}

function boxOf(site: Site, { lead, own }: Subject): Node['box'] {
  const worst = worstOf(own.toReversed()) ?? lead;
  const host = own.find(({ witness, name }) => witness === 'provider' && name !== lead.name);
  return {
    ...BLANK,
    id: `${site.name}:${lead.id}`,
    kind: lead.kind,
    name: host ? `${lead.name} (${host.name})` : lead.name,
    source: worst.source,
    scope: site.scopeName(worst) ?? '',
    ...shownAs(worst),
    status: worst.status,
  };
}

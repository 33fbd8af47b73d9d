import {
  lastRead,
  MINUTE,
  SECOND,
  Subject,
  unique,
  type Alert,
  type Machine,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { evidenceOf, nameOf, type Fold } from '@stallwatch/rules';
import { Dependencies, isRead } from '../why/tree.ts';
import { thingsWithAliases } from './aliases.ts';
import { describe } from './arrival.ts';
import { isCounted, pick, type Picked } from './picked.ts';
import type { Awaited, Goal } from './progress.ts';

/** An orchestrator may drop a machine a moment before its provider shows the deletion. */
const LEFT_BEHIND_AFTER = 30 * SECOND;

/** Any other trouble is no matter in a thing that is on its way out. */
const RULES_THAT_COUNT = ['removal-stalled', 'source-unreachable'];

interface Leaving extends Pick<Awaited, 'subject' | 'isCounted'> {
  /** Every record that it has had, as first seen. Once Juju drops a machine, nothing else leads to its instance. */
  records: Map<string, Resource>;
  /** Since when its provider has held it with nothing to remove it. */
  leftSince?: number;
}

/** Tells which of a site's things are gone, and which were left behind at their provider. */
export class Teardown {
  /** By the id of each of their records. */
  readonly #leaving = new Map<string, Leaving>();

  constructor(
    private readonly fold: Fold,
    private readonly goal: Goal,
  ) {}

  picked(): Picked[] {
    const { site } = this.fold;
    const { match } = this.goal;
    const things = thingsWithAliases(site, match).flatMap((thing) => {
      const { lead } = thing.of;
      if (lead.role === 'replica' && lead.outlives)
        for (const name of [lead.outlives, `${site.scopeName(lead) ?? ''}/${lead.outlives}`])
          thing.evidence.push({ ...evidenceOf(site, lead), name, id: name });
      if (lead.role !== 'machine' || !lead.owner?.scope) return thing;
      // An instance that its orchestrator has already dropped answers to that one, and to its name there.
      for (const source of makersOf(site, lead))
        thing.evidence.push({
          ...evidenceOf(site, lead),
          source,
          name: lead.owner.machine ?? lead.name,
        });
      // Another controller may have a model of the same name.
      const isAnothers = hasController(site) && makersOf(site, lead).length === 0;
      return isAnothers && (match.model ?? match.namespace) ? [] : thing;
    });
    return pick(site, things, match).filter(
      ({ subject: { lead } }) => !['source', 'domain', 'component'].includes(lead.role),
    );
  }

  awaited(): Awaited[] {
    const { site, engine } = this.fold;
    for (const { subject } of this.picked()) this.#remember(subject);
    const dependencies = new Dependencies(engine);
    return unique([...this.#leaving.values()]).map((one) => {
      const { subject: name, isCounted } = one;
      const [record] = [...one.records.values()].flatMap((first) => remainsOf(site, first) ?? []);
      const subject = Subject.of(site, record);
      if (!record || !subject) return { subject: name, isCounted, alerts: [] };

      const verdicts = dependencies.verdictsUnder([subject]);
      const outstanding = { ...describe(site, subject, record, []), subject: name };
      if (!this.#isLeftBehind(one, record, subject)) {
        const alerts = verdicts
          .flatMap((verdict) => [...verdict.alerts, ...verdict.overdue(this.goal.patience)])
          .filter(({ rule }) => RULES_THAT_COUNT.includes(rule));
        return { subject: name, isCounted, outstanding, alerts };
      }
      const own = dependencies.verdictOn(subject);
      const alerts: Alert[] = [...own.alerts, ...own.overdue(0)];
      const stage = `it was left behind: ${record.source} still has ${record.name} (${outstanding.stage}), and is not removing it`;
      return {
        subject: name,
        isCounted,
        alerts,
        outstanding: { ...outstanding, stage, final: true },
      };
    });
  }

  #remember(subject: Subject): void {
    const { site } = this.fold;
    const known = subject.records.flatMap(({ id }) => this.#leaving.get(id) ?? [])[0];
    const one: Leaving = known ?? {
      subject: nameOf(site, subject),
      isCounted: isCounted(subject),
      records: new Map(),
    };
    for (const record of subject.records) {
      // Hardware that was released may already have its next tenant.
      const isNextTenant = known && subject.isMachine && record.witness === 'orchestrator';
      if (this.#leaving.has(record.id) || isNextTenant) continue;
      one.records.set(record.id, record);
      this.#leaving.set(record.id, one);
    }
  }

  #isLeftBehind(one: Leaving, record: Resource, subject: Subject): boolean {
    const { site } = this.fold;
    const isHeld =
      record.role === 'machine' &&
      record.witness === 'provider' &&
      record.phase !== 'removing' &&
      isRead(site, record) &&
      !subject.orchestrator();
    const wasLetGo = (instance: Machine): boolean =>
      [...one.records.values()].some(({ witness }) => witness === 'orchestrator') ||
      makersOf(site, instance).length > 0;
    const isLeft = isHeld && (record.phase === 'failed' || wasLetGo(record));
    one.leftSince = isLeft ? (one.leftSince ?? site.now) : undefined;
    const after = Math.min(this.goal.patience ?? Infinity, LEFT_BEHIND_AFTER);
    return one.leftSince !== undefined && lastRead(site, record) > one.leftSince + after;
  }
}

const hasController = (site: Site): boolean =>
  [...site.sources.values()].some(({ coverage }) => coverage?.controller);

/** The sources that may have had this instance made. */
const makersOf = (site: Site, { owner }: Machine): string[] =>
  [...site.sources.values()].flatMap(({ name, coverage: { controller } = {} }) =>
    owner?.scope && controller && controller === (owner.controller ?? controller) ? name : [],
  );

/** The record as it is now, unless it is as good as gone. */
function remainsOf(site: Site, first: Resource): Resource | undefined {
  const record = site.get(first.id);
  if (!record || hasStayedEmpty(site, record)) return undefined;
  if (!isRead(site, record)) return record;
  return record.phase === 'gone' || isOver(site, record, first) ? undefined : record;
}

/** The fold never believes that a large project has emptied all at once. Here that is just what was asked for. */
function hasStayedEmpty(site: Site, record: Resource): boolean {
  const { unlisted, source, scope = '' } = record;
  const { emptiedAt } = site.sources.get(source) ?? {};
  return unlisted === true && lastRead(site, record) - (emptiedAt?.[scope] ?? Infinity) >= MINUTE;
}

function isOver(site: Site, record: Resource, first: Resource): boolean {
  // A namespace may well outlive what was in it.
  if (record.role === 'scope') return record.health === 'well';
  if (record.role === 'machine' && first.role === 'machine' && record.witness === 'provider') {
    const [was, is] = [first.owner, record.owner];
    const hasNextTenant =
      was &&
      is &&
      (['user', 'scope', 'machine'] as const).some(
        (key) => was[key] && is[key] && was[key] !== is[key],
      );
    // Hardware stays listed once it is given back.
    if (
      hasNextTenant ||
      (record.released && record.phase !== 'removing' && record.phase !== 'failed')
    )
      return true;
  }
  // A scheduler lists a job that was stopped for hours more.
  const subject = Subject.of(site, record);
  return (
    subject?.lead.wanted === 'gone' &&
    subject.lead.health === 'well' &&
    subject
      .parts('replica')
      .every((one) => one === subject.lead || one.phase === 'finished' || one.phase === 'failed')
  );
}

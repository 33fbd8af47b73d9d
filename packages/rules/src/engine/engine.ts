import { createHash } from 'node:crypto';
import {
  iso,
  MINUTE,
  same,
  type Alert,
  type AlertChange,
  type Policy,
  type Sections,
  type Site,
  type Step,
} from '@stallwatch/core';
import { RULES } from '../catalogue.ts';
import type { Finding } from '../rule.ts';
import { listsEveryModel } from '../rules/instanceOrphaned.ts';
import { Subject } from '../subject.ts';
import { borneOut, follow, isCovering, notice, sightOf, type Trouble } from './trouble.ts';
import { Troubles } from './troubles.ts';
import { Verdict } from './verdict.ts';
import { WorkQueue } from './workQueue.ts';

const WITNESSED = new Set(['poll', 'poll-failed', 'heartbeats', 'tick', 'configured', 'forgotten']);

/** Keeps the rules' clocks for one site, and decides when alerts open, change and end. */
export class Engine {
  readonly #troubles: Troubles;
  #changes: AlertChange[] = [];
  #retired = new Set<string>();
  #policy: Policy;
  #outlook: string;

  constructor(
    private readonly site: Site,
    saved: Sections = {},
  ) {
    this.#troubles = new Troubles(site, (saved.troubles ?? []) as Trouble[]);
    this.#policy = site.policy;
    this.#outlook = outlookOf(site);
  }

  save(): Sections {
    return { troubles: this.#troubles.all() };
  }

  openAlerts(): Alert[] {
    return this.#troubles.all().flatMap(({ alert }) => alert ?? []);
  }

  /** When preexisting trouble that has no alert yet is due to get one. */
  preexistingDeadlines(): number[] {
    return this.#troubles
      .all()
      .filter(({ preexisting, holds, alert }) => preexisting && holds && !alert)
      .flatMap(({ lookAt }) => lookAt ?? []);
  }

  /** Call with every step of the site's projection, in order. */
  react(step: Step): AlertChange[] {
    const { site } = this;
    this.#changes = [];
    if (step.clockStep) this.#redate();
    if (!step.applied || !WITNESSED.has(step.event.type)) return this.#changes;
    this.#retired = new Set(
      step.changes.flatMap(({ before, retired }) => (retired && before ? before.id : [])),
    );

    const queue = new WorkQueue(site);
    this.#reconsider(queue);
    for (const change of step.changes) queue.addChange(change);

    const homeless: Trouble[] = [];
    for (const trouble of this.#troubles.due(step.changes)) {
      if (site.get(trouble.anchor)) queue.add(trouble.anchor);
      else homeless.push(trouble);
    }
    for (const id of queue) this.#judge(id, queue);
    for (const trouble of homeless) this.#advance(trouble, undefined, []);
    return this.#changes;
  }

  /** Gives the open alerts the times that the clock now shows for them. */
  #redate(): void {
    const { site } = this;
    const shown = (time: number): string => iso(site.wallTime(time));
    for (const trouble of this.#troubles.all()) {
      const { alert } = trouble;
      if (!alert) continue;
      // In release 0.1, site time was wall time.
      const { since, at } = (trouble.opened ??= {
        since: Date.parse(alert.since ?? alert.openedAt),
        at: Date.parse(alert.openedAt),
      });
      const evidence = alert.evidence.map((one) => {
        const record = site.get(one.id);
        return record?.status === one.status ? { ...one, since: shown(record.since) } : one;
      });
      this.#publish(trouble, { ...alert, since: shown(since), openedAt: shown(at), evidence });
    }
  }

  /** Adds the subjects whose verdict may have changed though their records have not. */
  #reconsider(queue: WorkQueue): void {
    const { site } = this;
    const outlook = outlookOf(site);
    if (!same(site.policy, this.#policy)) for (const { id } of site.all()) queue.add(id);
    else if (outlook !== this.#outlook) {
      for (const { anchor } of this.#troubles.all()) queue.add(anchor);
      queue.addUnclaimed();
    }
    [this.#policy, this.#outlook] = [site.policy, outlook];
  }

  #judge(id: string, queue: WorkQueue): void {
    const subject = Subject.of(this.site, id);
    if (!subject) return;
    const known = this.#troubles.of(subject);
    const before = shadowOf(known);
    const from = this.#changes.length;
    const current: Trouble[] = [];

    for (const rule of RULES) {
      const finding = rule.check(subject, this.site);
      if (!finding && known.length === 0) continue;
      const [ongoing, ...twins] = known.filter((trouble) => trouble.rule === rule.name);
      const verdict =
        finding && counts(finding, ongoing)
          ? new Verdict(this.site, subject, rule, finding)
          : undefined;
      const trouble =
        ongoing ?? (verdict?.enabled ? notice(this.site, rule.name, verdict.finding) : undefined);
      if (!trouble) continue;
      // Two subjects that had the same trouble have turned out to be one.
      for (const twin of twins) this.#end(twin, 'superseded', trouble.alert);
      if (verdict?.enabled === false) {
        this.#end(trouble, 'retired');
        continue;
      }
      if (verdict) {
        follow(this.site, trouble, verdict.finding);
        this.#troubles.anchor(trouble, verdict.finding.about, subject);
      }
      const above = [...current, ...this.#troubles.above(subject, trouble)];
      if (!this.#advance(trouble, verdict, above.filter(isCovering))) continue;
      Object.assign(trouble, sightOf(this.site, trouble));
      current.push(trouble);
    }

    this.#passOnInheritance(from);
    if (!same(before, shadowOf(current)))
      queue.addBelow(subject.isMachine ? subject.records : [subject.lead]);
  }

  /** Moves one trouble along. `covers` are those that speak for it. Says whether it goes on. */
  #advance(trouble: Trouble, verdict: Verdict | undefined, covers: Trouble[]): boolean {
    const { now } = this.site;
    const speaker = covers.find(({ alert }) => alert)?.alert;
    if (speaker) this.#endAlert(trouble, 'superseded', speaker);
    if (trouble.covered && !speaker) Object.assign(trouble, { since: now, preexisting: false });
    trouble.covered = speaker !== undefined;
    trouble.holds = verdict !== undefined;
    trouble.lookAt = verdict?.finding.fleeting ? now : undefined;

    if (!verdict) {
      if (
        trouble.basis.some(({ id }) => this.#retired.has(id)) ||
        this.#retired.has(trouble.anchor)
      ) {
        return this.#end(trouble, 'retired');
      }
      // An earlier rule has taken the trouble over, and will supersede this alert when it is due.
      // What happens to a machine once its user has let go of it is another matter.
      const takenOver = covers.length > 0 && trouble.basis.every(({ id }) => this.site.get(id));
      if (trouble.alert && takenOver) trouble.clearSince = undefined;
      else if (this.#hasCleared(trouble)) return this.#end(trouble, 'recovered');
      return true;
    }

    const deadline = trouble.since + verdict.after;
    if (trouble.alert && verdict.rule.endsOnProgress && now < deadline) {
      if (this.#hasCleared(trouble)) this.#endAlert(trouble, 'recovered');
      trouble.lookAt = Math.min(trouble.lookAt ?? deadline, deadline);
      return true;
    }
    trouble.clearSince = undefined;
    const { worseSince, retrying } = verdict.finding;
    if (trouble.alert?.preexisting && worseSince !== undefined) {
      // Nobody is paged for a preexisting alert, so what is new gets one of its own.
      const since = Math.max(trouble.since, worseSince);
      if (this.#isRipe(trouble, verdict, since)) this.#open(trouble, verdict, since);
    } else if (!trouble.alert && covers.length === 0) {
      if (this.#isRipe(trouble, verdict, trouble.since))
        this.#open(trouble, verdict, trouble.since);
      return true;
    }
    if (trouble.alert && !retrying) this.#publish(trouble, verdict.refresh(trouble.alert));
    return true;
  }

  /** Whether polls show the trouble past its deadline. If not, it will be looked at again then. */
  #isRipe(trouble: Trouble, verdict: Verdict, since: number): boolean {
    const { site } = this;
    const deadline = since + verdict.after;
    const ripe =
      site.services.configuredAt !== undefined &&
      (verdict.finding.confirmedAt ?? site.now) >= deadline &&
      borneOut(site, trouble, since, deadline);
    if (!ripe) trouble.lookAt ??= deadline;
    return ripe;
  }

  #hasCleared(trouble: Trouble): boolean {
    trouble.clearSince ??= this.site.now;
    trouble.lookAt = trouble.clearSince + this.site.policy.resolveAfter;
    return borneOut(this.site, trouble, 0, trouble.lookAt);
  }

  /** Opens the trouble's alert, in place of any that it had. */
  #open(trouble: Trouble, verdict: Verdict, since: number): void {
    const described = verdict.describe();
    const openedAt = iso(this.site.wallTime());
    const id = createHash('sha256')
      .update(JSON.stringify([described.site, described.rule, described.subject.id, openedAt]))
      .digest('hex')
      .slice(0, 16);
    if (verdict.finding.worseSince !== undefined) trouble.preexisting = false;
    const alert = {
      id,
      ...described,
      since: iso(this.site.wallTime(since)),
      openedAt,
      preexisting: trouble.preexisting,
      resolvedAt: null,
      endReason: null,
      supersededBy: null,
    };
    this.#endAlert(trouble, 'superseded', alert);
    trouble.revision = 0;
    trouble.opened = { since, at: this.site.now };
    this.#publish(trouble, alert);
  }

  #publish(trouble: Trouble, alert: Alert): void {
    if (same(trouble.alert, alert)) return;
    trouble.alert = alert;
    this.#changes.push({ alert, revision: ++trouble.revision });
  }

  #endAlert(trouble: Trouble, endReason: Alert['endReason'], successor?: Alert): void {
    if (!trouble.alert) return;
    const resolvedAt = iso(this.site.wallTime());
    this.#publish(trouble, {
      ...trouble.alert,
      resolvedAt,
      endReason,
      supersededBy: successor?.id ?? null,
    });
    trouble.alert = trouble.clearSince = undefined;
  }

  #end(trouble: Trouble, endReason: Alert['endReason'], successor?: Alert): false {
    this.#endAlert(trouble, endReason, successor);
    this.#troubles.drop(trouble);
    return false;
  }

  /** Tells an alert that has just opened which alerts on its subject gave way to it. */
  #passOnInheritance(from: number): void {
    const changes = this.#changes.slice(from);
    for (const change of changes.filter(({ revision }) => revision === 1)) {
      const { id, rule, preexisting } = change.alert;
      // News must not arrive already acknowledged because its rule had an old alert.
      const ended = changes.filter(
        ({ alert }) =>
          alert.supersededBy === id && !(alert.rule === rule && alert.preexisting && !preexisting),
      );
      if (ended.length > 0) change.inherits = ended.map(({ alert }) => alert.id);
    }
  }
}

/** Some findings can only carry on a trouble that is already known. */
function counts(finding: Finding, ongoing: Trouble | undefined): boolean {
  if (!finding.retrying && !finding.doubtful) return true;
  if (!ongoing || ongoing.attempt !== finding.attempt) return false;
  return !finding.doubtful || ongoing.alert !== undefined;
}

/** What a subject's troubles mean for those below it. */
const shadowOf = (troubles: Trouble[]): string[] =>
  troubles
    .filter(isCovering)
    .map(({ rule, anchor, alert, covers, coversDuring: span }) => {
      // To the minute, or each loss in a large outage would have all the others judged again.
      const minutes = span && [span.from, span.to].map((time) => Math.floor(time / MINUTE));
      return JSON.stringify([rule, anchor, alert?.id, covers, minutes]);
    })
    .sort();

/** What sources say of themselves that explains a trouble, or tells an instance to be an orphan. */
const outlookOf = (site: Site): string =>
  JSON.stringify(
    [...site.sources.values()].map((source) => [
      source.name,
      !source.coverage,
      source.coverage?.seesAll,
      source.coverage?.images,
      listsEveryModel(source),
    ]),
  );

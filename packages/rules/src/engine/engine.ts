import {
  compareText,
  isFailureDomain,
  same,
  type Alert,
  type AlertChange,
  type Change,
  type Pending,
  type Policy,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import { listsEveryModel } from '../rules/instanceOrphaned.ts';
import { Subject } from '../subject.ts';
import { subjectOf } from '../topology.ts';
import { advance } from './advance.ts';
import { changeOf, redateAlert } from './alerts.ts';
import { coverSignature } from './cover.ts';
import { decide } from './decide.ts';
import { Incidents, type Known } from './incidents.ts';
import { enginePart } from './saved.ts';
import { Schedule } from './schedule.ts';
import { wellSinceOf, type Trouble } from './trouble.ts';
import { inOrder, Troubles } from './troubles.ts';
import { isPending, preview, verdictOn, type Verdict } from './verdict.ts';
import { WorkQueue } from './workQueue.ts';

/** The events that can change what a rule finds. The rest tell of alerts and notifications. */
const EVALUATED = new Set([
  'poll',
  'poll-progress',
  'poll-failed',
  'heartbeats',
  'tick',
  'configured',
  'forgotten',
]);

const mayMatterToDomains = ({ before, after = before }: Change): boolean =>
  after !== undefined &&
  (after.kind === 'machine' || after.kind === 'source' || isFailureDomain(after));

/** Holds one site's troubles. It picks the subjects to evaluate, and applies what `decide` says of each. */
export class Engine {
  readonly #troubles = new Troubles();
  readonly #incidents = new Incidents();
  readonly #schedule: Schedule;
  /** The anchors of troubles whose record has gone. */
  readonly #lostAnchors = new Set<string>();
  #policy: Policy;
  #sourceFacts: ReturnType<typeof sourceFacts>;

  constructor(
    readonly site: Site,
    saved: SavedState = {},
  ) {
    const { troubles } = enginePart.load(saved);
    this.#schedule = new Schedule(site);
    this.#replace([], troubles);
    for (const { anchor } of troubles) if (!site.get(anchor)) this.#lostAnchors.add(anchor);
    this.#policy = site.policy;
    this.#sourceFacts = sourceFacts(site);
  }

  save(): SavedState {
    return enginePart.save({ troubles: this.#troubles.all() });
  }

  openAlerts(): Alert[] {
    return this.#troubles.all().flatMap(({ open }) => open?.alert ?? []);
  }

  /** The trouble that has no alert yet, and follows from no other. The soonest due comes first. */
  pending(): Pending[] {
    return this.#troubles
      .all()
      .filter(isPending)
      .flatMap((trouble) => preview(this.site, trouble, this.#known) ?? [])
      .sort((a, b) => compareText(a.dueAt, b.dueAt));
  }

  /** The rule of each, which is much cheaper to tell. */
  pendingRules(): string[] {
    return this.#troubles.all().flatMap((trouble) => (isPending(trouble) ? trouble.rule : []));
  }

  verdictOn(subject: Subject): Verdict {
    return verdictOn(this.site, subject, this.#known);
  }

  /** Since when the subject of an alert that is still open has worked again. */
  wellSince({ id, subject: { id: record } }: Alert): number | undefined {
    const subject = subjectOf(this.site, this.site.get(record));
    const trouble = subject && this.#troubles.of(subject).find(({ open }) => open?.alert.id === id);
    return trouble && wellSinceOf(trouble);
  }

  get #known(): Known {
    return { troubles: this.#troubles, incidents: this.#incidents };
  }

  /** When preexisting trouble that has no alert yet is due to get one. */
  preexistingDeadlines(): number[] {
    return this.#troubles
      .all()
      .filter(
        ({ clock, state, open }) =>
          clock.preexisting && !open && state.name !== 'lapsed' && state.name !== 'ignored',
      )
      .flatMap(({ deadlines }) => deadlines);
  }

  /** Call with every step of the site's projection, in order. */
  react(step: Step): AlertChange[] {
    const { site } = this;
    const changes = step.clockStep ? this.#redate() : [];
    if (!step.applied || !EVALUATED.has(step.event.type)) return changes;

    const queue = new WorkQueue(site);
    this.#queueForSettings(queue);
    queue.addChanges(step.changes);
    const unanchored = this.#reanchor(step.changes, queue);
    const due = this.#schedule.takeDue(step.event);
    for (const { anchor } of due) queue.add(anchor);
    // A zone can come to look down with no change, as a witness that heard its machines goes stale.
    if (due.some(({ rule }) => rule === 'agent-lost') || step.changes.some(mayMatterToDomains))
      queue.addDomains((id) => this.#troubles.at(id).length > 0);

    const retired = new Set(
      step.changes.flatMap(({ before, retired }) => (retired && before ? before.id : [])),
    );
    const known = { retired, ...this.#known };
    for (const id of queue) {
      const subject = Subject.of(site, id);
      if (!subject) continue;
      const { before, after, changes: decided } = decide(site, subject, known);
      this.#replace(before, after);
      changes.push(...decided);
      if (!same(coverSignature(before), coverSignature(after))) queue.addBelow(subject.own);
    }
    for (const before of unanchored) {
      const { trouble, changes: decided } = advance(site, before, { covers: [], retired });
      this.#replace([before], trouble ? [trouble] : []);
      changes.push(...decided);
    }
    return changes;
  }

  #replace(before: Trouble[], after: Trouble[]): void {
    for (const trouble of before) {
      this.#troubles.delete(trouble);
      this.#incidents.delete(trouble.open);
      this.#schedule.delete(trouble);
    }
    for (const trouble of after) {
      this.#troubles.add(trouble);
      this.#incidents.add(trouble.open);
      this.#schedule.add(trouble);
    }
  }

  #redate(): AlertChange[] {
    return this.#troubles.all().flatMap((trouble) => {
      const open = trouble.open && redateAlert(this.site, trouble.open);
      if (!open || open === trouble.open) return [];
      this.#replace([trouble], [{ ...trouble, open }]);
      return changeOf(open);
    });
  }

  /** Queues the subjects that new rule settings, or what a source now says of itself, may matter to. */
  #queueForSettings(queue: WorkQueue): void {
    const { site } = this;
    const facts = sourceFacts(site);
    if (!same(site.policy, this.#policy)) for (const { id } of site.all()) queue.add(id);
    else if (!same(facts, this.#sourceFacts)) {
      for (const { anchor } of this.#troubles.all()) queue.add(anchor);
      for (const one of facts)
        if (one.controller && !this.#sourceFacts.some((old) => same(old, one)))
          queue.addUnclaimed(one.controller);
    }
    [this.#policy, this.#sourceFacts] = [site.policy, facts];
  }

  /** Moves each trouble whose record has gone to another witness of the machine. Gives those that have none. */
  #reanchor(changes: Change[], queue: WorkQueue): Trouble[] {
    const { site } = this;
    for (const { before, after } of changes) if (before && !after) this.#lostAnchors.add(before.id);
    const unanchored: Trouble[] = [];
    for (const id of this.#lostAnchors) {
      const troubles = site.get(id) ? [] : this.#troubles.at(id);
      if (troubles.length === 0) this.#lostAnchors.delete(id);
      for (const trouble of troubles) {
        // A lapsed trouble is not moved, since the machine may have been allocated to somebody else.
        const anchor =
          trouble.state.name !== 'lapsed' && trouble.members.find((one) => site.get(one));
        if (anchor) {
          this.#replace([trouble], [{ ...trouble, anchor }]);
          queue.add(anchor);
        } else unanchored.push(trouble);
      }
    }
    return unanchored.sort(inOrder);
  }
}

/** What rules read of the sources themselves: the images on offer, and whether every model is listed. */
const sourceFacts = (site: Site) =>
  Array.from(site.sources.values(), (source) => ({
    name: source.name,
    hasCoverage: Boolean(source.coverage),
    controller: source.coverage?.controller,
    seesAll: source.coverage?.seesAll,
    images: source.coverage?.images,
    listsEveryModel: listsEveryModel(source),
  }));

import {
  HEARTBEATS,
  RELEASE,
  same,
  Subject,
  type Alert,
  type AlertChange,
  type Change,
  type Pending,
  type Policy,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import { adopt } from './adoption.ts';
import { advance } from './advance.ts';
import { changeOf, redateAlert } from './alerts.ts';
import { coverSignature } from './cover.ts';
import { decide } from './decide.ts';
import { Incidents, type Known } from './incidents.ts';
import { enginePart } from './saved.ts';
import { isPending, wellSinceOf, type Trouble } from './trouble.ts';
import { inOrder, Troubles } from './troubleIndex.ts';
import { Readers, type FirstLook } from './upgrade.ts';
import { preview, verdictOn, type Verdict } from './verdict.ts';
import { Agenda } from './agenda.ts';
import { circumstancesOf } from './circumstances.ts';
import { Watches } from './watches.ts';
import { awaitDeadlines } from './witnesses.ts';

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

/** Holds one site's troubles. It picks the subjects to evaluate, and applies what `decide` says of each. */
export class Engine {
  readonly #troubles: Troubles;
  readonly #incidents = new Incidents();
  readonly #watches: Watches;
  readonly #readers: Readers;
  readonly #isUpgrade: boolean;
  /** The anchors of troubles whose record has gone. */
  readonly #removedAnchors = new Set<string>();
  #policy: Policy;
  #circumstances: unknown;

  constructor(
    readonly site: Site,
    saved: SavedState = {},
  ) {
    const { troubles, watches, circumstances, release, readers } = enginePart.load(saved);
    this.#troubles = new Troubles(site);
    this.#watches = new Watches(watches);
    this.#readers = new Readers(site, readers);
    this.#isUpgrade = release[0] !== RELEASE;
    this.#file([], troubles);
    for (const { anchor } of troubles) if (!site.get(anchor)) this.#removedAnchors.add(anchor);
    this.#policy = site.policy;
    this.#circumstances = this.#isUpgrade ? undefined : circumstances[0];
  }

  save(): SavedState {
    return enginePart.save({
      troubles: this.#troubles.all(),
      watches: this.#watches.save(),
      circumstances: this.#circumstances ? [this.#circumstances] : [],
      release: [RELEASE],
      readers: this.#readers.save(),
    });
  }

  openAlerts(): Alert[] {
    return this.#troubles.all().flatMap(({ open }) => open?.alert ?? []);
  }

  /** The trouble that has no alert yet and follows from no other, a record's at a time. Events may be applied in between. */
  *pending(): Iterable<Pending[]> {
    const troubles = this.#troubles.all().filter(isPending);
    for (const anchor of new Set(troubles.map((trouble) => trouble.anchor)))
      yield this.#troubles
        .at(anchor)
        .filter(isPending)
        .flatMap((trouble) => preview(this.site, trouble, this.#known) ?? []);
  }

  /** The rule of each pending trouble. It is much cheaper than `pending`, which writes out each alert. */
  pendingRules(): string[] {
    return this.#troubles.all().flatMap((trouble) => (isPending(trouble) ? trouble.rule : []));
  }

  verdictOn(subject: Subject): Verdict {
    return verdictOn(this.site, subject, this.#known);
  }

  /** Since when the subject of an alert that is still open has worked again. */
  wellSince({ id, subject: { id: record } }: Alert): number | undefined {
    const trouble = this.#troublesOf(record).find(({ open }) => open?.alert.id === id);
    return trouble && wellSinceOf(trouble);
  }

  #troublesOf(record: string): Trouble[] {
    const subject = Subject.of(this.site, this.site.get(record));
    return subject ? this.#troubles.of(subject) : [];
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

  /** Call before the first step. If another release saved the state, whatever more our rules find in it is old trouble. */
  review(): AlertChange[] {
    if (!this.#isUpgrade) return [];
    const agenda = new Agenda(this.site);
    for (const { id } of this.site.all()) agenda.add(id);
    return this.#workOff(agenda, new Set(), () => true);
  }

  /** Takes on a logged change that our rules did not decide. Gives the id of the alert that it replaces. */
  follow(change: AlertChange, isUntold: (id: string) => boolean): string | undefined {
    const troubles = this.#troublesOf(change.alert.subject.id);
    const { before, after } = adopt(this.site, troubles, change, isUntold) ?? {};
    if (!before || !after) return undefined;
    this.#file([before], [after]);
    this.#circumstances = undefined;
    return before.open?.alert.id;
  }

  /** Call with every step of the site's projection, in order. */
  react(step: Step): AlertChange[] {
    const { site } = this;
    const redated = step.clockStep ? this.#redate() : [];
    const isNews = step.changes.length > 0 || (step.applied && EVALUATED.has(step.event.type));
    if (!isNews) return redated;

    const agenda = this.#agendaFor(step);
    const recordless = this.#reanchor(step.changes, agenda);
    const retired = new Set(
      step.changes.flatMap(({ before, retired }) => (retired && before ? before.id : [])),
    );
    const changes = [...redated, ...this.#workOff(agenda, retired, this.#readers.note(step))];
    for (const before of recordless) {
      const { trouble, changes: decided } = advance(site, before, { covering: [], retired });
      this.#file([before], trouble ? [trouble] : []);
      changes.push(...decided);
    }
    return changes;
  }

  /** The subjects to evaluate: those whose records have changed, and those whose rules looked up something that has. */
  #agendaFor({ event, changes }: Step): Agenda {
    const { site } = this;
    const [agenda, watches, circumstances] = [
      new Agenda(site),
      this.#watches,
      circumstancesOf(site),
    ];
    if (!this.#circumstances || !same(site.policy, this.#policy))
      for (const { id } of site.all()) agenda.add(id);
    if (!same(circumstances, this.#circumstances)) watches.fireAll();
    [this.#policy, this.#circumstances] = [site.policy, circumstances];

    watches.timePassed(site.now);
    watches.recordsChanged(changes);
    if ('source' in event) watches.changed('poll', event.source);
    if (event.type === 'heartbeats') watches.changed('poll', HEARTBEATS.name);
    for (const { before, after } of changes) {
      if (after) agenda.add(after.subject);
      if (!before || before.subject === after?.subject) continue;
      watches.delete(before.id);
      agenda.add(before.subject);
    }
    return agenda;
  }

  #workOff(agenda: Agenda, retired: ReadonlySet<string>, firstLook?: FirstLook): AlertChange[] {
    const [known, changes] = [{ retired, firstLook, ...this.#known }, [] as AlertChange[]];
    for (let ids; (ids = this.#nextOn(agenda)).length > 0;)
      for (const id of ids) changes.push(...this.#evaluate(id, known));
    return changes;
  }

  #nextOn(agenda: Agenda): string[] {
    for (const id of this.#watches.due.splice(0)) agenda.add(id);
    return agenda.takeNext();
  }

  #evaluate(id: string, known: Parameters<typeof decide>[2]): AlertChange[] {
    const { site } = this;
    const subject = Subject.of(site, site.get(id));
    if (!subject) return [];
    const { value, reads } = site.track(() => {
      const decision = decide(site, subject, known);
      for (const trouble of decision.after) awaitDeadlines(site, trouble);
      return decision;
    });
    const { before, after, changes } = value;
    if (before.length + after.length > 0) {
      this.#file(before, after);
      if (!same(coverSignature(before), coverSignature(after)))
        for (const { anchor } of [...before, ...after]) this.#watches.changed('troubles', anchor);
      if (changes.some(({ revision, alert }) => revision === 1 || alert.resolvedAt))
        this.#watches.changed('incidents', '');
    }
    this.#watches.set(id, reads);
    return changes;
  }

  #file(before: Trouble[], after: Trouble[]): void {
    for (const trouble of before) {
      this.#troubles.delete(trouble);
      if (trouble.open) this.#incidents.delete(trouble.open);
    }
    for (const trouble of after) {
      this.#troubles.add(trouble);
      if (trouble.open) this.#incidents.add(trouble.open);
    }
  }

  #redate(): AlertChange[] {
    return this.#troubles.all().flatMap((trouble) => {
      const open = trouble.open && redateAlert(this.site, trouble.open);
      if (!open || open === trouble.open) return [];
      this.#file([trouble], [{ ...trouble, open }]);
      return changeOf(open);
    });
  }

  /** Moves each trouble whose record has gone to another witness of the machine. Gives those that have none. */
  #reanchor(changes: Change[], agenda: Agenda): Trouble[] {
    const { site } = this;
    for (const { before, after } of changes)
      if (before && !after) this.#removedAnchors.add(before.id);
    const recordless: Trouble[] = [];
    for (const id of this.#removedAnchors) {
      const troubles = site.get(id) ? [] : this.#troubles.at(id);
      if (troubles.length === 0) this.#removedAnchors.delete(id);
      for (const trouble of troubles) {
        // A lapsed trouble is not moved, since the machine may have been allocated to somebody else.
        const anchor =
          trouble.state.name !== 'lapsed' && trouble.members.find((one) => site.get(one));
        if (anchor) {
          this.#file([trouble], [{ ...trouble, anchor }]);
          agenda.add(anchor);
        } else recordless.push(trouble);
      }
    }
    return recordless.sort(inOrder);
  }
}

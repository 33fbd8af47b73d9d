import {
  alertSchema,
  compareNames,
  evidenceSchema,
  groupBy,
  isAmiss,
  isCurrent,
  partsOf,
  pendingSchema,
  recordsAbout,
  ROLES,
  standsOn,
  Subject,
  underAlert,
  worstOf,
  type Resource,
  type Site,
} from '@stallwatch/core';
import {
  awaitedBy,
  evidenceOf,
  nameOf,
  nodesMissedBy,
  type Engine,
  type Verdict,
} from '@stallwatch/rules';
import { eachPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';

const MAX_BRANCHES = 20;
const MAX_NODES = 300;
const MAX_WITNESSES = 12;
const NAMES_FOLDED = 5;

/** The worst first. */
const STATES = [
  'alert',
  'pending',
  'follows',
  'unread',
  'ignored',
  'unwell',
  'holds trouble',
  'well',
] as const;

export const treeNodeSchema = z.object({
  depth: z.int().describe('A node comes after its parent, one level deeper'),
  relation: z
    .enum(['root', 'has', 'runs on', 'waits on', 'lacks'])
    .describe('What its parent has to do with it'),
  subject: alertSchema.shape.subject,
  state: z.enum(STATES),
  witnesses: z.array(
    evidenceSchema.extend({ current: z.boolean().describe('False if it cannot be read now') }),
  ),
  alerts: z.array(alertSchema),
  pending: z.array(pendingSchema),
  repeated: z.boolean().describe('It was shown in full further up'),
  folded: z
    .array(
      z.object({
        kind: z.string(),
        well: z.boolean(),
        count: z.int(),
        names: z.array(z.string()),
      }),
    )
    .describe('The branches that are left out: those that are well, and the rest of very many'),
});
export type TreeNode = z.infer<typeof treeNodeSchema>;

interface Edge {
  relation: TreeNode['relation'];
  to: Subject;
}

/** What subjects wait on, and how the rules see each. It caches, so make a new one whenever the engine has changed. */
export class Dependencies {
  readonly #site: Site;
  readonly #verdicts = new Map<string, Verdict>();
  readonly #edges = new Map<string, Edge[]>();
  readonly #states = new Map<string, TreeNode['state']>();

  /** Only the components of `asked` count as its parts. A node's broken Java driver is no trouble of a Docker job on it. */
  constructor(
    private readonly engine: Engine,
    private readonly asked?: Subject,
  ) {
    this.#site = engine.site;
  }

  /** Does the costly part of `tree` a little at a time, since a model can have thousands of units to judge. */
  async prepare(root: Subject): Promise<void> {
    const found = new Map([[root.lead.id, root]]);
    // The loop also visits what is added while it runs.
    await eachPaced(found.values(), (subject) => {
      for (const { to } of this.#edgesOf(subject))
        if (!found.has(to.lead.id)) found.set(to.lead.id, to);
    });
  }

  /** From `root` down through all that is not well. */
  tree(root: Subject): TreeNode[] {
    const nodes: TreeNode[] = [];
    const shown = new Set<string>();
    const visit = ({ relation, to: subject }: Edge, depth: number): void => {
      const repeated = shown.has(subject.lead.id);
      shown.add(subject.lead.id);
      const node = this.#node(subject, { depth, relation, repeated });
      nodes.push(node);
      if (repeated) return;
      const rank = ({ to }: Edge): number => STATES.indexOf(this.#stateOf(to));
      const left: Subject[] = [];
      for (const [index, edge] of this.#edgesOf(subject)
        .toSorted((a, b) => rank(a) - rank(b))
        .entries()) {
        const isWell = this.#stateOf(edge.to) === 'well';
        // A model's machine has usually been shown already, under the unit that runs on it.
        if (edge.relation === 'has' && shown.has(edge.to.lead.id)) continue;
        if (
          (isWell && edge.relation !== 'lacks') ||
          index >= MAX_BRANCHES ||
          nodes.length >= MAX_NODES
        )
          left.push(edge.to);
        else visit(edge, depth + 1);
      }
      node.folded = this.#fold(left);
    };
    visit({ relation: 'root', to: root }, 0);
    return nodes;
  }

  /** The verdicts on these subjects, and on all that they wait on and that is not well. */
  verdictsUnder(roots: Subject[]): Verdict[] {
    const found = new Map(roots.map((one) => [one.lead.id, one]));
    // The loop also visits what is added while it runs.
    for (const subject of found.values()) {
      for (const { to } of this.#edgesOf(subject))
        if (!found.has(to.lead.id) && this.#stateOf(to) !== 'well') found.set(to.lead.id, to);
    }
    return [...found.values()].map((subject) => this.verdictOn(subject));
  }

  verdictOn(subject: Subject): Verdict {
    const verdict = this.#verdicts.get(subject.lead.id) ?? this.engine.verdictOn(subject);
    this.#verdicts.set(subject.lead.id, verdict);
    return verdict;
  }

  #node(subject: Subject, place: Pick<TreeNode, 'depth' | 'relation' | 'repeated'>): TreeNode {
    const site = this.#site;
    const { alerts, pending } = this.verdictOn(subject);
    const about = alerts.flatMap(recordsAbout);
    const witnesses = recordsOf(site, subject)
      .slice(0, MAX_WITNESSES)
      .map((record) => ({
        ...evidenceOf(site, record),
        ...(about.includes(record.id) && { health: underAlert(record.health) }),
        current: isRead(site, record),
      }));
    const details = place.repeated
      ? { witnesses: [], alerts: [], pending: [] }
      : { witnesses, alerts, pending };
    return {
      ...place,
      subject: nameOf(site, subject),
      state: this.#stateOf(subject),
      ...details,
      folded: [],
    };
  }

  #fold(subjects: Subject[]): TreeNode['folded'] {
    const all = subjects.map((one) => ({
      kind: one.lead.kind,
      name: one.lead.name,
      well: this.#stateOf(one) === 'well',
    }));
    return [...groupBy(all, ({ kind, well }) => `${kind} ${String(well)}`).values()].flatMap(
      (some) => {
        const names = some
          .map(({ name }) => name)
          .sort(compareNames)
          .slice(0, NAMES_FOLDED);
        return some
          .slice(0, 1)
          .map(({ kind, well }) => ({ kind, well, count: some.length, names }));
      },
    );
  }

  #stateOf(subject: Subject): TreeNode['state'] {
    const known = this.#states.get(subject.lead.id);
    if (known) return known;
    const own = this.#ownStateOf(subject);
    // Stored before the recursion, since hypervisors that are matched by name can form a cycle.
    this.#states.set(subject.lead.id, own);
    const holdsTrouble =
      own === 'well' && this.#edgesOf(subject).some(({ to }) => this.#stateOf(to) !== 'well');
    if (holdsTrouble) this.#states.set(subject.lead.id, 'holds trouble');
    return holdsTrouble ? 'holds trouble' : own;
  }

  #ownStateOf(subject: Subject): TreeNode['state'] {
    const { alerts, pending, follows, ignored } = this.verdictOn(subject);
    if (alerts.length > 0) return 'alert';
    if (pending.length > 0) return 'pending';
    if (follows.length > 0) return 'follows';
    if (subject.own.some((record) => !isRead(this.#site, record))) return 'unread';
    if (ignored) return 'ignored';
    return culpritIn(this.#site, subject) ? 'unwell' : 'well';
  }

  #edgesOf(subject: Subject): Edge[] {
    const edges = this.#edges.get(subject.lead.id) ?? this.#findEdges(subject);
    this.#edges.set(subject.lead.id, edges);
    return edges;
  }

  #findEdges(subject: Subject): Edge[] {
    const site = this.#site;
    const { lead, own } = subject;
    const edges = (relation: Edge['relation'], records: (Resource | undefined)[]): Edge[] =>
      records.flatMap((record) => Subject.of(site, record) ?? []).map((to) => ({ relation, to }));
    const parts = [
      ...own.flatMap(({ id }) =>
        site
          .dependents(id)
          .filter(
            ({ parent, role }) =>
              parent === id && (subject.isMachine ? role === 'attachment' : role !== 'component'),
          ),
      ),
      ...(lead === this.asked?.lead ? componentsOf(site, subject) : []),
    ];
    const { follows, alerts, pending } = this.verdictOn(subject);
    const isTroubled =
      lead.role === 'workload' && alerts.length + pending.length + follows.length > 0;
    const all = [
      ...edges(
        'runs on',
        recordsOf(site, subject).map((one) => standsOn(site, one)),
      ),
      ...edges('lacks', isTroubled ? nodesMissedBy(site, subject) : []),
      ...edges('waits on', [
        ...awaitedBy(site, lead).slice(0, MAX_BRANCHES),
        ...follows.map((one) => one.lead),
        ...own
          .filter((record) => !isRead(site, record))
          .map(({ source }) => site.sourceRecord(source)),
      ]),
      ...edges(
        'has',
        parts.sort(
          (a, b) => ROLES.indexOf(b.role) - ROLES.indexOf(a.role) || compareNames(a.name, b.name),
        ),
      ),
    ];
    const seen = new Set([lead.id]);
    return all.filter(({ to }) => !seen.has(to.lead.id) && seen.add(to.lead.id));
  }
}

/** The parts of the control plane that belong to a source, a cluster or a machine. */
function componentsOf(site: Site, subject: Subject): Resource[] {
  const { lead, own } = subject;
  if (lead.role !== 'source' && lead.role !== 'scope')
    return own.flatMap(({ id }) => site.dependents(id, 'component'));
  return [...site.all()].filter(
    ({ role, source, scope, parent }) =>
      role === 'component' &&
      (lead.role === 'source' ? source === lead.source : scope === lead.id || parent === lead.id),
  );
}

/** As `isCurrent`, but true for a source, whose record we write, and for a domain, which its machines speak for. */
export const isRead = (site: Site, record: Resource): boolean =>
  record.role === 'source' || record.role === 'domain' || isCurrent(site, record);

/** The record that best shows why a subject is not well, unless that belongs to another, as an application's unit does. */
export function culpritIn(site: Site, subject: Subject): Resource | undefined {
  const worst = worstOf(subject.own.filter(isAmiss));
  const culprit = site.get(worst?.worst?.id) ?? worst;
  return culprit?.subject === subject.lead.subject ? culprit : undefined;
}

/** A subject's witnesses. For a workload: itself, its last rollout, and its runs and replicas that are not over. */
function recordsOf(site: Site, subject: Subject): Resource[] {
  const workload = subject.is('workload');
  if (!workload) return subject.own;
  const parts = partsOf(site, workload).flatMap((one) =>
    one.role === 'workload' ? [one, ...partsOf(site, one)] : one,
  );
  const live = parts
    .filter(
      (one) => one.subject === workload.id && one.role !== 'rollout' && one.phase !== 'finished',
    )
    .sort((a, b) => Number(isAmiss(b)) - Number(isAmiss(a)));
  return [workload, ...subject.parts('rollout').slice(-1), ...live];
}

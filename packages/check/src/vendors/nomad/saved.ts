import { groupBy, maxBy } from '@stallwatch/core';
import { isObject } from '@stallwatch/sources/wire';
import { isListOf, merged, type Lists, type Piece } from '../../piece.ts';
import { withLosses } from './lost.ts';

type Fields = Record<string, unknown>;

/** The keys that tell each of Nomad's lists from the others, in any release. */
const MARKS: [list: string, ...keys: string[]][] = [
  ['allocations', 'ClientStatus', 'JobID'],
  ['deployments', 'TaskGroups', 'JobID'],
  ['evaluations', 'TriggeredBy', 'JobID'],
  ['nodes', 'SchedulingEligibility', 'ID'],
  ['nodes', 'Datacenter', 'Drain', 'ID'],
  ['jobs', 'JobSummary', 'ID'],
  ['jobs', 'Priority', 'Type', 'Status', 'ID'],
];

export function recognise(document: unknown): Piece | undefined {
  // `job inspect` wraps the job.
  const one =
    isObject(document) && isObject(document.Job) && !('ID' in document) ? document.Job : document;
  const list = isObject(one) ? [one] : one;
  if (isListOf(list, 'Summary', 'Allocations', 'Evaluations'))
    return { what: 'the status of Nomad jobs', lists: fromJobStatus(list.filter(isObject)) };
  for (const [name, ...keys] of MARKS) {
    if (!isListOf(list, ...keys)) continue;
    const implied = name === 'evaluations' && isObject(one) ? blockedAfter(one) : [];
    const doubts =
      name === 'evaluations' && isObject(one) && one.Status === 'failed'
        ? [failedEvaluation(one.ID, one.StatusDescription)]
        : [];
    // `whole` names a list that has all there are.
    return {
      what: `Nomad ${name}`,
      lists: { [name]: list, implied, whole: list === one ? [name] : [] },
      doubts,
    };
  }
  return undefined;
}

export const failedEvaluation = (id: unknown, why: unknown): string =>
  `Evaluation ${String(id).slice(0, 8)} failed (${String(why)}), and only its job tells whether another did better.`;

/** One evaluation that could not place everything stands for the blocked one that follows it. */
export function blockedAfter(evaluation: Fields): Fields[] {
  const { ID, Status, FailedTGAllocs, BlockedEval, CreateIndex } = evaluation;
  if (Status !== 'complete' || !isObject(FailedTGAllocs)) return [];
  return [
    {
      ...evaluation,
      ID: typeof BlockedEval === 'string' && BlockedEval ? BlockedEval : `after ${String(ID)}`,
      Status: 'blocked',
      CreateIndex: Number(CreateIndex) + 1 || 1,
    },
  ];
}

/** `job status -json` has all of a job but the job itself. */
function fromJobStatus(statuses: Fields[]): Lists {
  const all = (key: string): unknown[] => statuses.flatMap((status) => status[key] ?? []);
  const jobs = statuses.map(({ Summary, Evaluations }) => {
    const { JobID, Namespace } = isObject(Summary) ? Summary : ({} as Fields);
    const Type = [Evaluations].flat().find(isObject)?.Type;
    return {
      ID: JobID,
      Namespace,
      Type,
      Status: 'running',
      JobSummary: Summary,
      hasAllocations: true,
    };
  });
  return {
    jobs,
    allocations: all('Allocations'),
    deployments: all('LatestDeployment'),
    evaluations: all('Evaluations'),
  };
}

const keyOf = ({ Namespace, JobID }: Fields): string => `${String(Namespace)}/${String(JobID)}`;

/** Jobs that only the other lists name are taken to be running. Old releases have no namespaces. */
export function complete(pieces: Piece[]): object {
  // Text has only the start of an id.
  const isMixed = pieces.some(({ isText }) => isText);
  const idOf = (id: unknown): unknown =>
    isMixed && typeof id === 'string' && /^[\da-f]{8}-/.test(id) ? id.slice(0, 8) : id;
  const listOf = (name: string): unknown[] =>
    merged(pieces, name, ({ ID }) => idOf(ID)).map((record) =>
      isObject(record)
        ? {
            ...record,
            ID: idOf(record.ID),
            NodeID: idOf(record.NodeID),
            Namespace: record.Namespace ?? 'default',
            CreateIndex: record.CreateIndex ?? 0,
          }
        : record,
    );
  const [nodes, deployments, allocations, given] = [
    'nodes',
    'deployments',
    'allocations',
    'evaluations',
  ].map(listOf) as [unknown[], unknown[], unknown[], unknown[]];
  const known = new Set(given.filter(isObject).map(({ ID }) => ID));
  const evaluations = [
    ...given,
    ...listOf('implied').filter((one) => isObject(one) && !known.has(one.ID)),
  ];

  const isWhole = (list: string): boolean =>
    pieces.some(({ lists }) => lists.whole?.includes(list));
  const parts = groupBy([...deployments, ...evaluations, ...allocations].filter(isObject), keyOf);
  const listed = merged(pieces, 'jobs', ({ Namespace = 'default', ID }) =>
    keyOf({ Namespace, JobID: ID }),
  );
  const jobs = listed.map((job) =>
    isObject(job) ? { ...job, Namespace: job.Namespace ?? 'default' } : job,
  );
  const listedKeys = new Set(
    jobs.filter(isObject).map(({ Namespace, ID }) => keyOf({ Namespace, JobID: ID })),
  );
  // What a whole list of jobs lacks has been purged.
  const implied = [...parts].flatMap(([key, [part]]) =>
    listedKeys.has(key) || isWhole('jobs')
      ? []
      : { ID: part?.JobID, Namespace: part?.Namespace, Status: 'running' },
  );
  const hasAllAllocations = isWhole('allocations');
  return {
    ...{ nodes, deployments, allocations, evaluations },
    notes: { amend: withLosses },
    servers: merged(pieces, 'servers', ({ Name }) => Name),
    // We do not know when the output was saved, so no launch can be called overdue from the cadence of its runs.
    specifications: {},
    jobs: [...jobs, ...implied].map((job) =>
      isObject(job)
        ? filledIn(job, parts.get(keyOf({ ...job, JobID: job.ID })) ?? [], hasAllAllocations)
        : job,
    ),
  };
}

function filledIn(job: Fields, parts: Fields[], hasAllAllocations: boolean): Fields {
  const latest = maxBy(
    parts.filter((part) => 'TaskGroups' in part),
    ({ CreateIndex }) => Number(CreateIndex),
  );
  const isBlocked = parts.some((part) => part.Status === 'blocked' && !('TaskGroups' in part));
  return {
    ...job,
    Periodic: Boolean(job.Periodic),
    // Replicas can be counted only where its allocations are all there.
    Type:
      hasAllAllocations || job.hasAllocations || String(job.Type).endsWith('batch')
        ? job.Type
        : undefined,
    JobModifyIndex: job.JobModifyIndex ?? latest?.JobSpecModifyIndex,
    JobSummary: job.JobSummary ?? (isBlocked ? { Summary: { all: { Queued: 1 } } } : undefined),
    CreateIndex: parts.some(({ CreateIndex }) => Number(CreateIndex) <= 0)
      ? undefined
      : job.CreateIndex,
  };
}

// What `nomad job`, `deployment`, `node`, `alloc` and `eval status` print, in the terms of its API.
import { sumBy } from '@stallwatch/core';
import { readTables, rowsOf, type Table } from '../../text/columns.ts';
import { fromTables, lacking, NO_ID, type Piece } from '../../piece.ts';
import {
  ALLOCATIONS,
  DEPLOYMENTS,
  EVALUATIONS,
  EVENTS,
  JOBS,
  LAYOUTS,
  MEMBERS,
  NODES,
  SUMMARY,
} from './layouts.ts';
import { blocksIn, linesReadIn, withAssumedHead, type Block } from './blocks.ts';
import { missingFrom, showsAllocations, unlistedAllocations } from './counts.ts';
import { membersIn } from './members.ts';
import { evaluationsIn } from './monitor.ts';
import { blockedAfter, failedEvaluation } from './saved.ts';
import {
  allocationsIn,
  failuresIn,
  groupsIn,
  NO_JOB,
  tasksIn,
  timeOf,
  type Fields,
} from './textParts.ts';

export function readText(lines: string[], at: number): Piece[] {
  const tables = readTables(lines, LAYOUTS);
  const blocks = blocksIn(lines, tables).flatMap((block) => {
    const piece = pieceOf(block, at);
    return piece ? { block, piece } : [];
  });
  const inBlocks = new Set(blocks.flatMap(({ block }) => block.tables));
  const lists = tables.flatMap((table) => listOf(table, inBlocks.has(table), lines, at) ?? []);
  // A list tells less of a record than its own text does.
  return [...evaluationsIn(lines), ...lists, ...blocks.map(({ piece }) => piece)];
}

function pieceOf(block: Block, at: number): Piece | undefined {
  const { ID = '', ...values } = block.values;
  const piece = (noun: string, contents: Contents): Piece => {
    const whole = {
      ...contents,
      what: `the text of a Nomad ${noun}`,
      names: [`${values.Namespace ?? ''} ${noun === 'job' ? ID : ID.slice(0, 8)}`],
      lines: linesReadIn(block),
    };
    // Nomad prints the heading of a task's events before there is any.
    const tables = block.tables.filter(
      ({ layout, lines }) => layout !== EVENTS || lines.length > 1,
    );
    return lacking(fromTables(whole, tables), missingFrom(block, noun));
  };
  if (values['Client Status'] ?? /\[\d+\]$/.test(values.Name ?? ''))
    return piece('allocation', allocationOf(block, at));
  if (values.TriggeredBy) return piece('evaluation', evaluationOf(block, at));
  if (values.DC ?? values.Drain) return piece('node', nodeOf(block));
  if (values.Type && values.Priority) return piece('job', jobOf(block, at));
  if (!values.Status || !values.Description) {
    const whole = withAssumedHead(block);
    return whole && pieceOf(whole, at);
  }
  const job = { JobID: values['Job ID'] ?? NO_JOB };
  return piece('deployment', {
    lists: deploymentOf(block, job, allocationsIn(block.tables, job, at)),
  });
}

type Contents = Pick<Piece, 'lists' | 'doubts'>;

const stateOf = (status = ''): Fields => ({
  Status: status.split(' ')[0],
  Stop: status.includes('stopped'),
});

function jobOf(block: Block, at: number): Contents {
  const { values, lines, tables, deployment } = block;
  const { ID, Namespace, Type, Status, Periodic, Parameterized } = values;
  const part = { JobID: ID, Namespace };
  const allocations = allocationsIn(
    tables.filter(({ layout }) => layout === ALLOCATIONS).slice(0, 1),
    part,
    at,
  );
  const summary = rowsOf(tables, SUMMARY);
  const Queued = sumBy(summary, ({ queued }) => Number(queued));
  const FailedTGAllocs = failuresIn(lines);
  // The last failure is printed for as long as its evaluation is kept, even once all is placed.
  const isBlocked =
    Queued > 0 || (FailedTGAllocs && (summary.length === 0 || Status === 'pending'));
  const isParent = Periodic === 'true' || Parameterized === 'true';
  // Replicas are not counted in a table that was cut.
  const hasAllocations = showsAllocations(block) && unlistedAllocations(block) === 0;
  const job = {
    ID,
    Namespace,
    Type,
    ...stateOf(Status),
    Periodic: isParent,
    hasAllocations: hasAllocations && !isParent,
    JobSummary: { Summary: { all: { Queued } } },
  };
  const evaluations = isBlocked
    ? [{ ...part, ID: `${NO_ID}${ID ?? ''}`, Status: 'blocked', FailedTGAllocs }]
    : [];
  const isUnexplained =
    !hasAllocations &&
    !Status?.includes('stopped') &&
    summary.some(({ failed, running }) => Number(failed) > 0 && Number(running) === 0);
  return {
    lists: {
      jobs: [job],
      evaluations,
      allocations,
      ...(deployment && deploymentOf(deployment, part, allocations)),
    },
    doubts: isUnexplained
      ? [`Some allocations of job ${ID ?? ''} failed, and none runs in their place.`]
      : [],
  };
}

function deploymentOf(
  { values, tables }: Block,
  job: Fields,
  allocations: Fields[],
): Contents['lists'] {
  const { ID, Status, Description, 'Job Version': stated } = values;
  const version = Number(
    stated ??
      allocations.reduce((newest, { JobVersion = 0 }) => Math.max(newest, Number(JobVersion)), 0),
  );
  // It began with its first allocation.
  const { CreateTime } = allocations.find(({ JobVersion }) => JobVersion === version) ?? {};
  const deployment = {
    ...job,
    ID,
    Status,
    StatusDescription: Description,
    TaskGroups: groupsIn(tables, Description),
    CreateTime,
    ...versioned(version),
  };
  return { deployments: [deployment], allocations };
}

const versioned = (version: number): Fields => ({
  JobVersion: version,
  JobSpecModifyIndex: version,
  CreateIndex: version,
});

function allocationOf({ values, lines, tables, first }: Block, at: number): Contents {
  const { ID = '', Name = '', Namespace, Created, Modified } = values;
  const [, job, TaskGroup = ''] = /^(.*)\.([^.]*)\[\d+\]$/.exec(Name) ?? [];
  const ClientStatus = values['Client Status'];
  if (!ClientStatus)
    return {
      lists: {},
      doubts: [
        `The state of allocation ${Name} is not shown. Run \`nomad alloc status\` without -short.`,
      ],
    };
  const health = values['Deployment Health'];
  const allocation = {
    ...{
      ID,
      Name,
      Namespace,
      JobID: values['Job ID'] ?? job,
      TaskGroup,
      NodeID: values['Node ID'],
      JobVersion: Number(values['Job Version'] ?? 0),
    },
    ...{
      ClientStatus,
      DesiredStatus: values['Desired Status'] ?? 'run',
      DesiredDescription: values['Desired Description'],
    },
    ...{ NextAllocation: values['Replacement Alloc ID'], CreateTime: timeOf(Created, at) },
    DeploymentStatus: health?.endsWith('healthy') ? { Healthy: health === 'healthy' } : undefined,
    TaskStates: tasksIn(lines, tables, first, timeOf(Modified, at) ?? at * 1e6),
  };
  const isReplaced =
    ClientStatus === 'failed' && (allocation.NextAllocation ?? allocation.DesiredStatus !== 'run');
  return {
    lists: { allocations: [allocation] },
    doubts: isReplaced
      ? [
          `Allocation ${Name} failed and was given up. Only its job tells whether the next did better.`,
        ]
      : [],
  };
}

function evaluationOf({ values, lines }: Block, at: number): Contents {
  const { ID, Status, Namespace } = values;
  const evaluation = {
    ...{
      ID,
      Status,
      Namespace,
      JobID: values['Job ID'] ?? NO_JOB,
      BlockedEval: values['Blocked Eval'],
    },
    ...{
      CreateTime: timeOf(values['Create Time'], at),
      FailedTGAllocs:
        failuresIn(lines) ?? (values['Placement Failures'] === 'true' ? {} : undefined),
    },
  };
  return {
    lists: { evaluations: [evaluation], implied: blockedAfter(evaluation) },
    doubts: Status === 'failed' ? [failedEvaluation(ID, values['Status Description'])] : [],
  };
}

function nodeOf({ values: { ID, Name, DC, Status, Drain, Eligibility }, tables }: Block): Contents {
  const node = {
    ID,
    Name,
    Datacenter: DC,
    Status,
    Drain: Drain?.startsWith('true'),
    SchedulingEligibility: Eligibility,
  };
  // A node's allocations do not name their jobs.
  const unwell = rowsOf(tables, ALLOCATIONS).filter(
    ({ desired, status = '' }) => desired === 'run' && /failed|pending|unknown/.test(status),
  );
  return {
    lists: { nodes: [node] },
    doubts: unwell.map(
      ({ id = '', status = '' }) =>
        `Allocation ${id} on ${Name ?? ''} is ${status}. To judge it, add: nomad alloc status ${id}`,
    ),
  };
}

/** A table that stands by itself. */
function listOf(table: Table, isInBlock: boolean, lines: string[], at: number): Piece | undefined {
  const tables = [table];
  const piece = (name: string, records: Fields[], doubts: string[] = []): Piece => {
    const names = records.map(({ ID }) => String(ID));
    const what = `a table of Nomad ${name}`;
    return fromTables({ what, lists: { [name]: records }, names, doubts }, tables);
  };
  switch (table.layout) {
    case MEMBERS:
      return membersIn(table);
    case NODES:
      return piece(
        'nodes',
        rowsOf(tables, NODES).map(({ id, name, dc, status, drain, eligibility }) => ({
          ID: id,
          Name: name,
          Datacenter: dc,
          Status: status,
          Drain: drain === 'true',
          SchedulingEligibility: eligibility,
        })),
      );
    case JOBS: {
      const rows = rowsOf(tables, JOBS);
      const dead = rows.filter(({ type, status }) => type === 'service' && status === 'dead');
      return piece(
        'jobs',
        rows.map(({ id, namespace, type = '', status }) => ({
          ID: id,
          Namespace: namespace,
          Type: type.split('/')[0],
          ...stateOf(status),
          Periodic: type.includes('/'),
        })),
        dead.map(
          ({ id = '' }) =>
            `The service ${id} is dead, though nobody stopped it. To judge it, add: nomad job status ${id}`,
        ),
      );
    }
    case DEPLOYMENTS:
      return piece(
        'deployments',
        rowsOf(tables, DEPLOYMENTS).map(({ id, job, version, status, description }) => ({
          ...{
            ID: id,
            JobID: job,
            Status: status,
            StatusDescription: description,
            ...versioned(Number(version)),
          },
          TaskGroups: undefined,
        })),
      );
    case EVALUATIONS: {
      if (!table.keys.includes('job') && table.skipped.length === 0) return undefined;
      const rows = rowsOf(tables, EVALUATIONS);
      return piece(
        'evaluations',
        rows.map(({ id, job, namespace, status }, index) => ({
          ID: id,
          JobID: job,
          Namespace: namespace,
          Status: status,
          CreateIndex: rows.length - index,
        })),
      );
    }
    case ALLOCATIONS:
      return isInBlock
        ? undefined
        : piece(
            'allocations',
            allocationsIn(
              tables,
              { JobID: /job allocs .*?([\w.-]+)$/.exec(lines[table.at - 1] ?? '')?.[1] ?? NO_JOB },
              at,
            ),
          );
    case EVENTS:
      return isInBlock || table.rows.length === 0
        ? undefined
        : {
            what: 'the events of a Nomad task',
            lists: {},
            lines: table.lines,
            doubts: ['A task’s events do not show its state. Give all of: nomad alloc status ID'],
          };
    default:
      return undefined;
  }
}

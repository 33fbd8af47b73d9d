// The tables in the text of Nomad's commands.
import { layout, oneOf, REST } from '../../text/columns.ts';

const id = { cell: /[\da-f]{8}(?:-[\da-f-]{27})?/, required: true } as const;
const count = { cell: /\d+/ };
const group = { label: /task group/, required: true } as const;
const flag = { cell: /true|false|N\/A/ };
const job = { label: /job id/ };
/** Before 0.8, a date with slashes and the name of a zone. */
export const TIME =
  /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?|\d\d\/\d\d\/\d\d \d\d:\d\d:\d\d(?: [A-Z+-]\w+)?/;
const WHEN = new RegExp(`\\S+ (?:ago|from now)|${TIME.source}`);

export const NODES = layout({
  heading: /\bID\s+(?:Node Pool\s+)?(?:DC|Datacenter)\s+Name/,
  columns: {
    id,
    pool: { label: /node pool/ },
    dc: { label: /dc|datacenter/, required: true },
    name: { required: true },
    class: {},
    drain: { ...flag, required: true },
    eligibility: { cell: oneOf('eligible ineligible') },
    status: { cell: /[a-z]+/, required: true },
    running: { label: /running allocs/, ...count },
  },
});

export const MEMBERS = layout({
  heading: /\bName\s+Address\s+Port\s+Status\s+Leader/,
  columns: {
    name: { required: true },
    address: { required: true },
    port: { ...count, required: true },
    status: { cell: /[a-z]+/, required: true },
    leader: { ...flag, required: true },
    protocol: { label: /raft version|protocol/, ...count },
    build: {},
    datacenter: {},
    region: {},
  },
});

export const JOBS = layout({
  heading: /\bID\s+(?:Namespace\s+)?Type\s+Priority\s+Status/,
  columns: {
    id: { required: true },
    namespace: {},
    type: { cell: /(?:service|system|batch|sysbatch)(?:\/\w+)?/, required: true },
    priority: count,
    status: { cell: /[a-z]+(?: \(stopped\))?/, required: true },
    submitted: { label: /submit date/, cell: TIME },
  },
});

export const DEPLOYMENTS = layout({
  heading: /\bID\s+Job ID\s+Job Version\s+Status/,
  columns: {
    id,
    job,
    version: { label: /job version/, ...count },
    status: { required: true },
    description: { cell: REST },
  },
});

export const EVALUATIONS = layout({
  heading: /\bID\s+Priority\s+Triggered By/,
  columns: {
    id,
    priority: count,
    trigger: { label: /triggered by/ },
    job,
    namespace: {},
    node: { label: /node id/, cell: /[\da-f-]{8,}|<none>/ },
    status: { cell: oneOf('pending blocked complete failed canceled'), required: true },
    failures: { label: /placement failures|description/, cell: REST },
  },
});

export const ALLOCATIONS = layout({
  heading: /\bID\s+(?:Eval ID\s+)?Node ID\s+(?:Node Name\s+)?(?:Job ID\s+)?Task Group/,
  row: /^\S+\s+[\da-f]{8}\b/,
  columns: {
    id,
    evaluation: { label: /eval id/ },
    node: { label: /node id/ },
    nodeName: { label: /node name/ },
    job,
    group,
    version: count,
    // `Desired Status` is two columns, unless `Client Status` follows.
    desired: {
      label: /desired(?: status(?=\s+client))?/,
      cell: oneOf('run stop evict'),
      required: true,
    },
    status: { label: /(?:client )?status/, cell: /[a-z]+/, required: true },
    created: { label: /created(?: at)?/, cell: WHEN },
    modified: { cell: WHEN },
  },
  headless: {
    row: /^\s*[\da-f]{8}\s+[\da-f]{8}\s+\S+\s+\d+\s+(?:run|stop|evict)\s+[a-z]+\s+\S+ ago/,
    heading: 'ID Node ID Task Group Version Desired Status Created Modified',
  },
});

export const SUMMARY = layout({
  heading: /\bTask Group\s+Queued\s+Starting/,
  columns: {
    group,
    queued: { ...count, required: true },
    starting: count,
    running: count,
    failed: count,
    complete: count,
    lost: count,
    unknown: count,
  },
});

export const DEPLOYED = layout({
  heading: /\bTask Group\s+(?:Auto Revert\s+)?(?:Promoted\s+)?Desired\s/,
  columns: {
    group,
    revert: { label: /auto revert/, ...flag },
    promoted: flag,
    desired: { ...count, required: true },
    canaries: count,
    placed: { ...count, required: true },
    healthy: { ...count, required: true },
    unhealthy: count,
    deadline: { label: /progress deadline/, cell: REST },
  },
});

const EVENT_TYPES = String.raw`Not Restarting|Restart Signaled|(?:Driver|Setup|Task Setup) Failure|Task Setup|Failed (?:Validation|Artifact Download|Restoring Task)|Downloading Artifacts|Alloc Unhealthy|Sibling Task Failed|(?:Leader|Main) Tasks? Dead|Task hook failed`;

export const EVENTS = layout({
  heading: /\bTime\s+Type\s+Description/,
  columns: {
    time: { cell: TIME, required: true },
    type: { cell: new RegExp(`${EVENT_TYPES}|\\S+`), required: true },
    description: { cell: REST },
  },
});

export const LAYOUTS = [
  NODES,
  MEMBERS,
  JOBS,
  DEPLOYMENTS,
  EVALUATIONS,
  ALLOCATIONS,
  SUMMARY,
  DEPLOYED,
  EVENTS,
];

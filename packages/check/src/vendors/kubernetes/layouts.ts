// The tables of `kubectl get`.
import { layout, REST, type Column, type Layout } from '../../text/columns.ts';

const headed = (columns: string): RegExp =>
  new RegExp(`\\b(?:NAMESPACE\\s+)?NAME\\s+${columns.replaceAll(' ', '\\s+')}\\b`);
const required = (cell: RegExp): Column => ({ cell, required: true });

const COUNT = required(/\d+/);
const SHARE = required(/\d+\/\d+/);
const WORD = required(/[A-Za-z]\S*/);
const AGE = required(/(?:\d+[smhdy])+|<\w+>/);

const COMMON = {
  namespace: { cell: /[a-z\d][a-z\d-]*/ },
  name: required(/(?:[a-z.]+\/)?[a-z\d][\w.-]*/),
  age: AGE,
  labels: { cell: /\S+=\S*|<none>/ },
};

export const PODS = layout({
  heading: headed('READY STATUS'),
  columns: {
    ...COMMON,
    ready: SHARE,
    status: WORD,
    restarts: required(/\d+(?: \(\S+ ago\))?/),
    ip: {},
    node: {},
    nominated: { label: /NOMINATED\s+NODE/ },
    gates: { label: /READINESS\s+GATES/, cell: /\d+\/\d+|<none>/ },
  },
  row: /\s\d+\/\d*(\s|$)/,
  // `get pods | grep -v Running` keeps its heading, and `get pods | grep web` does not.
  headless: {
    row: /^\s*(?:[a-z\d-]+\s+)?[a-z\d][\w./-]*\s+\d+\/\d+\s+[A-Z]\S+\s+\d+\s+(?:\(\S+ ago\)\s+)?(?:\d+[smhdy])+(?:\s|$)/,
    heading:
      'NAMESPACE NAME READY STATUS RESTARTS AGE IP NODE NOMINATED NODE READINESS GATES LABELS',
  },
});

export const NODES = layout({
  heading: headed('STATUS (?:ROLES )?AGE VERSION'),
  columns: {
    ...COMMON,
    status: required(/[A-Z]\S*/),
    system: {
      label: /OS-IMAGE\s+KERNEL-VERSION(?:\s+CONTAINER-RUNTIME)?/,
      cell: /[^\s=]+(?:\s+[^\s=]+)*/,
    },
    version: {},
  },
  row: /\s(?:Not)?Ready\b/,
});

const UPDATED = { ...COUNT, label: /UP-TO-DATE/ };

export const DEPLOYMENTS = layout({
  heading: headed('READY UP-TO-DATE'),
  columns: { ...COMMON, ready: SHARE, updated: UPDATED, available: COUNT },
  row: PODS.row,
});

export const STATEFUL_SETS = layout({
  heading: headed('READY AGE'),
  columns: { ...COMMON, ready: SHARE },
  row: PODS.row,
});

const COUNTS = { desired: COUNT, current: COUNT, ready: COUNT };

export const DAEMON_SETS = layout({
  heading: headed('DESIRED CURRENT READY UP-TO-DATE'),
  columns: {
    ...{ ...COMMON, ...COUNTS, updated: UPDATED, available: COUNT },
    selector: { label: /NODE\s+SELECTOR/ },
  },
});

export const REPLICA_SETS = layout({
  heading: headed('DESIRED CURRENT READY AGE'),
  columns: { ...COMMON, ...COUNTS },
});

export const JOBS = layout({
  heading: headed('(?:STATUS )?COMPLETIONS DURATION'),
  columns: {
    ...COMMON,
    status: { cell: WORD.cell },
    completions: required(/\d+\/\d+(?: of \d+)?/),
    duration: { cell: AGE.cell },
  },
  row: PODS.row,
});

const unread = (heading: RegExp): Layout =>
  layout({ heading, columns: { rest: { label: /\S.*/, cell: REST } } });

/** Services, autoscalers and CronJobs, which `get all` lists too. A CronJob's runs are among the Jobs. */
export const BESIDE: Layout = {
  ...unread(headed('(?:TYPE CLUSTER-IP|REFERENCE TARGETS|SCHEDULE)')),
  isBeside: true,
};
/** Known only so that it ends the table before it. */
export const OTHER = unread(headed('[A-Z][A-Z\\s()/-]{0,200}AGE'));

export const LAYOUTS: Layout[] = [
  ...[PODS, NODES, DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, REPLICA_SETS, JOBS],
  ...[BESIDE, OTHER],
];

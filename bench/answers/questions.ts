// What is asked. Every route, command and screen is either here with its questions, or with why it has none.
import { HOUR, iso } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import { MAX_REPORTED_ALERTS } from '@stallwatch/review';
import { defined } from '../support.ts';
import { hostname } from '../workload.ts';
import type { Past } from './past.ts';

const WRITES = 'It changes something';
const OF_SOURCES = 'It reads the sources or a file, and not the history';
const GOES_ON = 'It runs until it is stopped';
const BATCH = 'It works through the whole history, and shows its progress';

type Params = Record<string, unknown>;

export interface RouteQuestion<Name extends RouteName = RouteName> {
  input: Params;
  isReal(reply: Output<Name>): unknown;
}

/** By a label, which is added to the name of what is asked. */
type Questions<Question> = Record<string, Question> | string;

function factsOf({ at, open, ended }: Past) {
  const { name } = defined(open.evidence.find(({ witness }) => witness === 'provider'));
  return {
    then: iso(at),
    hourBefore: iso(at - HOUR),
    broken: name,
    healthy: hostname(7),
    model: 'model-0',
    alert: open.id,
    incident: open.incident,
    ended: ended.id,
  };
}

export function routeQuestions(past: Past): {
  [Name in RouteName]: Questions<RouteQuestion<Name>>;
} {
  const { then, hourBefore, broken, healthy, model, alert, incident, ended } = factsOf(past);
  const once = <Check>(input: Params, isReal: Check) => ({ '': { input, isReal } });
  const twice = <Check>(input: Params, isReal: Check, label = '') => ({
    [label]: { input, isReal },
    [`${label} past`]: { input: { ...input, at: then }, isReal },
  });
  const hasItems = ({ items }: { items: unknown[] }) => items.length > 0;
  const hasNodes = ({ nodes }: Output<'why'>) => nodes.some(({ state }) => state === 'alert');
  const hasEntries = ({ entries }: Output<'timeline'>) => entries.length > 0;
  const names = (text: string) => (reply: Output<'report'>) => reply.markdown.includes(text);
  const hasAttempts = ({ total }: Output<'stats'>) => total.attempts > 0 && total.incidents > 0;
  const preview = (match: Params) => ({
    input: { match, duration: '2h', dryRun: true, author: 'sam' },
    isReal: ({ covers }: Output<'silence'>) => covers?.alerts.count,
  });
  return {
    status: { ...twice({}, hasItems), ...twice({ search: healthy }, hasItems, 'search') },
    fleet: { ...twice({}, hasItems), ...twice({ search: healthy }, hasItems, 'search') },
    facets: twice({}, ({ scope }: Output<'facets'>) => scope.includes(model)),
    outline: once({ from: '30d', to: 'now' }, (reply: Output<'outline'>) => reply.openings.length),
    sources: twice({}, hasItems),
    timeline: {
      ...once({ name: broken }, hasEntries),
      past: { input: { name: broken, to: then }, isReal: hasEntries },
      'of all': { input: {}, isReal: hasEntries },
      'of all past': { input: { from: hourBefore, to: then }, isReal: hasEntries },
    },
    durations: once({}, hasItems),
    alerts: { ...twice({}, hasItems), ...twice({ unclaimed: true }, hasItems, 'unclaimed') },
    alert: twice({ id: alert }, (reply: Output<'alert'>) => reply.alert.id === alert),
    deliveries: once({}, ({ receivers }: Output<'deliveries'>) => receivers !== undefined),
    report: {
      ...once({ alert: ended }, names('## Timeline')),
      ...(defined(past.rows.openAlerts) < MAX_REPORTED_ALERTS && {
        period: { input: { from: hourBefore, to: then }, isReal: names('## Timeline') },
      }),
      brief: { input: { brief: true }, isReal: names('provider-failed') },
      'brief past': { input: { brief: true, to: then }, isReal: names('provider-failed') },
    },
    incidents: twice({}, hasItems),
    incident: twice({ id: incident }, (reply: Output<'incident'>) => reply.incident.openAlerts),
    stack: twice({ id: incident }, ({ boxes }: Output<'stack'>) => boxes.some(({ id }) => id)),
    counts: twice({}, ({ alerts }: Output<'counts'>) => alerts.total),
    why: { ...twice({ name: broken }, hasNodes), ...twice({ name: model }, hasNodes, 'model') },
    find: twice({ text: healthy }, ({ exact }: Output<'find'>) => exact.length),
    pending: twice({}, hasItems),
    stats: {
      ...once({}, hasAttempts),
      'by machine': { input: { by: 'machine' }, isReal: hasAttempts },
      past: { input: { to: then }, isReal: hasAttempts },
    },
    silences: twice({}, hasItems),
    silence: { preview: preview({ name: broken }), 'preview model': preview({ model }) },
    sql: 'It is asked as a command',
    check: OF_SOURCES,
    backtest: BATCH,
    health: 'It is for `doctor`, and reads the tables to test their checksums',
    lastPush: OF_SOURCES,
    reloadWithEnv: WRITES,
    ...{ ack: WRITES, unack: WRITES, forget: WRITES, unsilence: WRITES, reload: WRITES },
  };
}

/** Arguments, or an address, and some text that a real answer has. */
export interface Question {
  ask: string[];
  shows: string;
}

export function commandQuestions(past: Past): Record<string, Questions<Question>> {
  const { then, broken, healthy, model, alert, incident, ended } = factsOf(past);
  const twice = (ask: string[], shows: string, label = '', flag = '--at') => ({
    [label]: { ask, shows },
    [`${label} past`]: { ask: [...ask, flag, then], shows },
  });
  const RULE = 'provider-failed';
  return {
    status: twice([], healthy),
    incidents: { ...twice([], 'open'), ...twice([incident], RULE, 'one') },
    alerts: {
      ...twice([], RULE),
      ...twice([alert], RULE, 'one'),
      ...twice(['--pending'], model.slice(0, -1), 'pending'),
    },
    why: twice([broken], RULE),
    timeline: { ...twice([broken], RULE, '', '--to'), 'of all': { ask: [], shows: 'node-' } },
    report: {
      '': { ask: [ended], shows: '## Timeline' },
      ...twice(['--brief'], RULE, 'brief', '--to'),
    },
    stats: twice([], 'Worst offenders', '', '--to'),
    durations: twice([], 'maas-0', '', '--to'),
    sql: { '': { ask: ['SELECT phase, count() FROM status GROUP BY phase'], shows: 'running' } },
    silence: {
      list: { ask: ['--list'], shows: 'New disks' },
      preview: { ask: [`model=${model}`, '--dry-run'], shows: RULE },
    },
    ...{ demo: GOES_ON, run: GOES_ON, view: GOES_ON, record: GOES_ON },
    ...{ wait: OF_SOURCES, check: OF_SOURCES, replay: OF_SOURCES, doctor: OF_SOURCES },
    agent: 'It reads only the configuration',
    ...{ backtest: BATCH, rebuild: BATCH, backup: BATCH, restore: BATCH },
    ...{ ack: WRITES, forget: WRITES, reload: WRITES },
  };
}

/** By the name of its file in services/web/src/views. */
export function screenQuestions(past: Past): Record<string, Questions<Question>> {
  const { then, broken, healthy, alert, incident } = factsOf(past);
  const twice = (path: string, shows: string) => ({
    '': { ask: [path], shows },
    past: { ask: [`${path}${path.includes('?') ? '&' : '?'}at=${then}`], shows },
  });
  return {
    incidents: twice('/', 'critical'),
    incident: twice(`/incidents/${incident}`, 'provider-failed'),
    alerts: twice('/alerts', 'provider-failed'),
    alert: twice(`/alerts/${alert}`, broken),
    fleet: twice('/fleet', 'node-'),
    timeline: twice(`/timeline?name=${broken}`, 'Deploying'),
    find: twice(`/find?text=${healthy.slice(0, -2)}`, 'node-'),
    stats: twice('/stats', ', p95 '),
    sources: twice('/sources', 'maas-0'),
    silences: twice('/silences', 'New disks'),
    runbook: { '': { ask: ['/runbook/provider-failed'], shows: 'provider-failed' } },
    check: { '': { ask: ['/check'], shows: 'Check' } },
    signIn: 'It asks nothing',
  };
}

import { Command, Option } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { DETAILS } from './details.ts';

// A command's code is loaded only when it runs, which keeps --help and `check` quick.
const load = {
  agent: () => import('./commands/agent.ts'),
  alerts: () => import('./commands/alerts.ts'),
  backtest: () => import('./commands/backtest.ts'),
  backup: () => import('./commands/backup.ts'),
  check: () => import('./commands/check.ts'),
  demo: () => import('./commands/demo.ts'),
  doctor: () => import('./commands/doctor.ts'),
  incidents: () => import('./commands/incidents.ts'),
  operate: () => import('./commands/operate.ts'),
  reload: () => import('./commands/reload.ts'),
  rebuild: () => import('./commands/rebuild.ts'),
  record: () => import('./commands/record.ts'),
  replay: () => import('./commands/replay.ts'),
  review: () => import('./commands/review.ts'),
  run: () => import('./commands/run.ts'),
  silence: () => import('./commands/silence.ts'),
  stats: () => import('./commands/stats.ts'),
  status: () => import('./commands/status.ts'),
  view: () => import('./commands/view.ts'),
  wait: () => import('./commands/wait.ts'),
  why: () => import('./commands/why.ts'),
};

/** Wraps a module's function as a commander action. A number that it returns is the exit status. */
function action<Module>(
  module: () => Promise<Module>,
  name: keyof Module,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => {
    const status = await ((await module())[name] as (...args: unknown[]) => Promise<unknown>)(
      ...args,
    );
    if (typeof status === 'number') process.exitCode = status;
  };
}

type Flags = (command: Command) => Command;

const config: Flags = (command) =>
  command.option(
    '-c, --config <file>',
    'the configuration (default: $STALLWATCH_CONFIG, or ./stallwatch.yaml if it exists)',
  );
const dataDir: Flags = (command) =>
  command.option('--data-dir <dir>', 'the data directory, in place of the configured one');
const target: Flags = (command) =>
  dataDir(config(command)).option(
    '--url <url>',
    'a running gateway; its token comes from STALLWATCH_TOKEN',
  );
const json: Flags = (command) => command.option('--json', 'print JSON');
const formats: Flags = (command) =>
  json(command).addOption(new Option('--csv', 'print CSV').conflicts('json'));
const period: Flags = (command) =>
  command
    .option('--from <time>', 'the start of the period, such as "2026-12-01 09:00", "2h ago" or 30d')
    .option('--to <time>', 'the end of the period (default: now)');
const at: Flags = (command) =>
  command.option('--at <time>', 'as it was then, such as 03:12 or "2h ago"');
const matchers: Flags = (command) =>
  command
    .option('--phase <phase>', 'only this phase, such as failed or provisioning')
    .option(
      '--id <id>',
      "only the thing with this record's id, or the vendor's own, such as a server's UUID",
    )
    .option(
      '--label <key=value>',
      'only with this label, where * is any text; it can be repeated',
      (label, earlier: string[] | undefined) => [...(earlier ?? []), label],
    );
const filters: Flags = (command) =>
  matchers(command)
    .option('--open', 'only those that have not ended')
    .option('--unclaimed', 'only the open ones that nobody has acknowledged or silenced')
    .option('--rule <name>', 'only this rule')
    .option('--severity <severity>', 'only warning, or only critical')
    .option(
      '--scope <name>',
      'only this model or namespace, and dead hosts and zones that it is on',
    )
    .option('--source <name>', 'only those that this source is a witness of')
    .option('--zone <name>', 'only this zone')
    .option('--site <name>', 'only this site')
    .option(
      '--search <text>',
      'only those with all these words in their id, names, summary or cause',
    );
const author: Flags = (command) =>
  command.option('--author <name>', 'who is doing this (default: your login name)');
const comment: Flags = (command) =>
  command.option('-m, --comment <text>', 'the reason, for others to read');
const listen: Flags = (command) =>
  command.option('--listen <host:port>', 'where to serve the page and the API');

export function createProgram(): Command {
  const program = new Command('stallwatch')
    .description(`${manifest.description}.`)
    .version(manifest.version)
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  const add = (usage: string, summary: string, ...flags: Flags[]): Command => {
    const command = program.command(usage).summary(summary);
    command.description([summary, ...(DETAILS[command.name()] ?? [])].join('\n\n'));
    return flags.reduce((withFlags, flag) => flag(withFlags), command);
  };

  program.commandsGroup('Watch:');
  add('demo', 'run everything against a simulated fleet that goes wrong', listen, dataDir)
    .option('--join <file>', 'feed the cluster of this configuration instead, as its site "demo"')
    .option('--url <url>', "with --join, that cluster's gateway (default: externalUrl)")
    .action(action(load.demo, 'demo'));
  add(
    'run [services...]',
    'run all services, or some of collector, gateway, projector and alerter',
    config,
    dataDir,
    listen,
    formats,
  )
    .option('--dry-run', 'poll once, print the alerts that would open, keep nothing, and exit 0')
    .option('--source <names...>', 'poll only these sources; it needs Kafka or --dry-run')
    .action(action(load.run, 'run'));
  add(
    'wait <matchers...>',
    'wait until all that fits, such as model=prod or name=web, is as wanted, or fail as soon as an alert would open',
    config,
    json,
  )
    .option(
      '--until <state>',
      'up, done, promotable or gone (default: done for a batch job, and up for all else)',
    )
    .option('--count <number>', 'wait for at least this many machines, units and jobs')
    .option('--junit <file>', 'write a JUnit report, with a case for each thing')
    .option('--timeout <duration>', 'give up after this long, with exit status 124', '1h')
    .option('--patience <duration>', 'cap every deadline at this')
    .action(action(load.wait, 'wait'));
  add(
    'check <files...>',
    'find the trouble in saved or pasted output, a folder or an archive; - is standard input',
    config,
    formats,
  ).action(action(load.check, 'check'));
  add(
    'record [file]',
    'write a recording of every poll; a name that ends in .gz is compressed',
    config,
  )
    .option('--for <duration>', 'stop after this long')
    .action(action(load.record, 'record'));
  add('replay <file>', 'run a recording through the rules and print its alerts', config, formats)
    .option('--data-dir <dir>', 'keep the history in this new directory')
    .action(action(load.replay, 'replay'));

  program.commandsGroup('Review:');
  add('status', 'show what every witness says', at, matchers, target, formats)
    .option('--search <text>', "part of any witness's name or id for the thing")
    .option('--source <name>', 'only this source')
    .option('--scope <name>', 'only this model or namespace')
    .option('--site <name>', 'only this site')
    .option('--kind <kind>', 'only this kind, such as machine, unit or job')
    .option('--health <health>', 'only this health: well, changing, unwell or unknown')
    .action(action(load.status, 'status'));
  add(
    'incidents [id]',
    'list incidents, each the alerts with one cause, or show one',
    at,
    period,
    filters,
    target,
    formats,
  ).action(action(load.incidents, 'incidents'));
  add('alerts [id]', 'list alerts, or show one in full', at, period, filters, target, formats)
    .addOption(
      new Option('--pending', 'list the trouble that has no alert yet instead').conflicts([
        'open',
        'unclaimed',
        'from',
        'to',
      ]),
    )
    .action(action(load.alerts, 'alerts'));
  add(
    'why <name>',
    'show what a model, job, unit, machine or alert waits on',
    at,
    target,
    json,
  ).action(action(load.why, 'why'));
  add(
    'timeline [name]',
    'tell the history of a machine, unit or job, or all that changed in a period',
    period,
    target,
    formats,
  ).action(action(load.review, 'timeline'));
  add(
    'report [alert]',
    'write Markdown for a post-mortem, on an alert, an incident or a period',
    period,
    target,
    json,
  )
    .option('--brief', 'write a handover instead')
    .action(action(load.review, 'report'));
  add(
    'backtest',
    'show which alerts the rules in --config would have changed',
    period,
    target,
    formats,
  ).action(action(load.backtest, 'backtest'));
  add(
    'stats',
    'count provisioning attempts and incidents, and name the worst offenders',
    period,
    target,
    formats,
  )
    .addOption(
      new Option('--by <grouping>', 'what to compare').choices([
        'machine',
        'node',
        'zone',
        'image',
        'model',
        'rule',
      ]),
    )
    .addOption(
      new Option('--month <month>', 'a calendar month in UTC, such as 2026-11').conflicts([
        'from',
        'to',
      ]),
    )
    .action(action(load.stats, 'stats'));
  add('durations', 'show how long each provisioning stage usually takes', period, target, formats)
    .addOption(
      new Option('--by <grouping>', 'what to compare').choices(['source', 'pool', 'zone', 'image']),
    )
    .action(action(load.review, 'durations'));
  add(
    'sql <query>',
    'query the history; - reads the query from standard input',
    target,
    formats,
  ).action(action(load.review, 'sql'));
  add(
    'view',
    'serve the page over stored history, and change nothing',
    config,
    dataDir,
    listen,
  ).action(action(load.view, 'view'));

  program.commandsGroup('Operate:');
  add(
    'silence [what...]',
    'keep an alert or an incident quiet, or all that fit matchers such as name=cedar',
    author,
    comment,
    target,
    formats,
  )
    .option('--for <duration>', 'how long it lasts', '2h')
    .option('--start <time>', 'when it starts, such as "tomorrow 02:00" or "in 3h" (default: now)')
    .addOption(new Option('--dry-run', 'only show what it would cover').conflicts(['list', 'end']))
    .option('--list', 'list the silences instead')
    .option('--end <id>', 'end this silence instead')
    .action(action(load.silence, 'silence'));
  add(
    'ack <alert>',
    'say that you are on an alert and its incident, which stops reminders',
    author,
    comment,
    target,
    json,
  )
    .option('--undo', 'say instead that nobody is on it, so that reminders resume')
    .action(action(load.operate, 'ack'));
  add(
    'forget <name>',
    'stop expecting something that is gone for good',
    author,
    target,
    json,
  ).action(action(load.operate, 'forget'));
  add('reload', 'make the running stallwatch read its configuration again', target, json)
    .option(
      '--env',
      "take the variables that it names from this command's environment; not with --url",
    )
    .action(action(load.reload, 'reload'));
  add(
    'doctor [names...]',
    'try the sources, the store and the receivers, and say what is wrong',
    config,
    dataDir,
    json,
  )
    .option('--notify', 'send each receiver a test message')
    .action(action(load.doctor, 'doctor'));
  add(
    'agent <via>',
    "print what installs the heartbeat agent; <via> is a source's type, or shell",
    config,
  )
    .option('--url <url>', "the gateway's address as the machines see it (default: externalUrl)")
    .option('--site <name>', 'the site that the machines are in, if there are several')
    .option(
      '--ca <file>',
      "the authority that signed the gateway's certificate; only certificates are copied from the file",
    )
    .action(action(load.agent, 'agent'));

  program.commandsGroup('Maintain:');
  add('rebuild', 'derive status and history again from the archived events', config, dataDir)
    .option('--accept-loss', 'go on without archived events that are damaged')
    .action(action(load.rebuild, 'rebuild'));
  add(
    'backup <dir>',
    'copy all that is stored into a new data directory, while everything runs',
    config,
    dataDir,
  ).action(action(load.backup, 'backup'));
  add(
    'restore <dir>',
    'copy a data directory into an empty database on the ClickHouse server',
    config,
  ).action(action(load.backup, 'restore'));
  return program;
}

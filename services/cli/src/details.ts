/** The paragraphs that follow a command's summary, in its --help and in the reference. */
export const DETAILS: Partial<Record<string, string[]>> = {
  demo: [
    'It has deadlines of seconds, and prints the path of its configuration. It serves the page on port 9470 or a free one, and deletes its history unless you give `--data-dir`. A cluster that it joins must have `demo` among its `sites`.',
  ],
  run: [
    'Naming services needs Kafka. One poll cannot show progress, so a dry run also lists healthy things that are still on their way up.',
  ],
  wait: [
    'It needs no server or database, and finds sources as `run` does. The keys are `model`, `namespace`, `name`, `kind`, `host`, `zone`, `source`, `site`, `id` and `label.KEY`. It exits 0 once all is as asked, 1 as soon as some of it has failed, and 124 at the timeout. docs/wait.md says what counts as either.',
    'Progress goes to standard error. `--json` gives `result` (`up`, `failed`, `timeout` or `interrupted`), `seconds`, `up`, `total`, `alerts` and `outstanding`. `up` also stands for done, promotable or gone. A failure has an alert, or an outstanding thing that is `final`.',
  ],
  check: [
    'All that it is given is compared as one site. It exits 0 if all was read and nothing is wrong, and 1 with the alerts that would open if nothing changed. It exits 2 if it found none, but something was missing or could not be read or judged, or nothing was listed. `--json` prints only the findings, so go by the exit status and not by an empty list.',
    "One look cannot show progress. So a stall is called under way (`underWay` in JSON), unless the output dates it as past its rule's default deadline. So is what fits one of `customRules`, unless it is dated as past that rule's `after`.",
  ],
  record: ['Without a file it writes to standard output. Heartbeats are not recorded.'],
  replay: [
    "It skips a line that is malformed or over a minute out of order, and says so. Of a truncated gzip file it uses the whole lines. A gap of over ten minutes counts as the recorder's downtime, unless the line's `clock` shows a clock step, or one of the next eight lines returns from it.",
  ],
  incidents: [
    'It lists the open ones and the latest 200 that have ended, or as JSON or CSV all of them, oldest first. The id of any of its alerts also finds an incident. An incident has its own severity, and fits the other filters if one of its alerts does.',
  ],
  alerts: [
    'It lists the open ones and the latest 200 that have ended, or as JSON or CSV all of them, oldest first. Each has its latest text, unless you give `--at`.',
    'Pending trouble is listed with the soonest due first. It includes every machine on its way up, and leaves out what follows from other trouble.',
  ],
  why: [
    "It prints a tree, with the branches that are well folded. The others have each witness's word, and their alert or when one would open. Below come the changes from 30 minutes before the trouble began, and the last five earlier alerts.",
    "A source, a cluster or a machine that you name also has its components, such as a scheduler or a driver. It says that all is well only if all can be read. An alert that has ended is shown as it opened. A past time costs a replay of up to a day's events.",
  ],
  timeline: [
    "It merges states, alerts, deliveries, acks, silences and gaps in the polls. A host name or a provider's id means that hardware, with all that it has served. A Juju machine such as `prod/3` is followed until the next one took its hardware. A job brings its deployments, its allocations and their nodes, and an alert's id means its subject.",
    'With `--from` it begins with what still held then. With no name the period is the last hour by default.',
  ],
  report: [
    'It writes in UTC, and leaves out what happened after the period. The times to detect and to recover are of the whole trouble, through every alert that superseded another: from when it began to its first alert, and to when the thing worked again.',
    'A handover has the open incidents and who has them, what is pending, what has been out of service for long, the silences that end first, and what ended in the last twelve hours.',
  ],
  backtest: [
    'It tries `rules`, `customRules`, `ignore` and `resolveAfter`, and stores nothing. Without `--config` it uses the settings in force at each moment, and so reproduces the stored alerts. It cannot try another `heartbeats.silentAfter`, since only the moments at which a machine fell silent are kept.',
  ],
  stats: [
    "The period is by default the last 30 days of the history. An attempt is a machine's or container's way up, or a rollout in Nomad or Kubernetes, and counts when it ends. By `node`, allocations and pods stand in for deployments.",
    "A machine's attempt lasts from when the first witness says that it set out until all say that it runs. It has failed if one says so, and is abandoned if it is removed first. The success rate is of all three outcomes, and p50 and p95 are of the successes that were seen to begin.",
    'Groups are ranked by their attempts that failed or were abandoned, and what has no such group comes last. The worst offenders are ranked by those attempts or by their incidents, whichever are more.',
    'The times to detect, recover and retire are medians over incidents, from when the trouble began, through every alert that superseded another. Recovery ends when the thing works, so `resolveAfter` is no part of it. Preexisting trouble has no times. An incident counts in each group that it touches.',
  ],
  durations: [
    'Only a stage that was seen to begin, and that led on, counts. The figures are as exact as the polling interval allows. Once ten machines have been through a stage, alerts show its usual time.',
  ],
  sql: [
    'It takes one `SELECT`, `SHOW`, `DESCRIBE` or `EXPLAIN` that touches no file. Use `--json` or `--csv` in place of a `FORMAT` clause. It refuses `--url`, since SQL is never taken over the network.',
  ],
  silence: [
    'A repeated key makes a list, as in `host=c1 host=c2`. It says what it covers, warns of a pattern that fits nothing known, and mentions silences that overlap.',
  ],
  ack: ['If somebody else had it, you take it over and are told so.'],
  forget: [
    "It stops expecting a machine's heartbeats, or drops a record. What a source still lists cannot be forgotten.",
  ],
  reload: [
    "Certificates and the vendors' client files are read again too, and it says which keys changed. A file with any fault is refused whole. Each source connects anew and is polled at once.",
  ],
  doctor: [
    "It also shows stallwatch's own problems, what an account cannot see, each receiver's last answer, and whether each destination is reached directly or through a proxy. Names narrow it to those sources and receivers. It exits 1 if it finds a problem.",
  ],
  rebuild: [
    'Stop the instance first, or in a cluster the projectors, which it does not check. It copies alerts as they were logged, and notifies nobody. If it is interrupted, queries are refused until you run it again.',
  ],
  backup: [
    'The copy lacks the configuration and its secrets. An interrupted one is refused when it is used, and can be made again in the same place. It needs the embedded database.',
  ],
  restore: [
    'Stop the services first. If it is interrupted, drop the database and start again. It needs the embedded database.',
  ],
};

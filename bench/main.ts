import { cpus, totalmem } from 'node:os';
import { Command, Option } from 'commander';
import { PARTS, USUAL, type Figures, type Part } from './parts.ts';
import { printTables, ratiosOf } from './report.ts';
import { FULL, TINY } from './size.ts';

interface Flags {
  json?: boolean;
  tiny?: boolean;
  only?: Part[];
  rounds?: number;
  seed: number;
}

const flags = new Command('npm run bench --')
  .description(
    'Measures stallwatch against its peers, on Linux. docs/internals/performance.md explains it.',
  )
  .option('--json', 'print JSON')
  .option('--tiny', 'a small run of every part, which shows only that the benchmark works')
  .addOption(
    new Option('--only <parts...>', 'run these, in place of the usual ones').choices(
      Object.keys(PARTS),
    ),
  )
  .option('--rounds <number>', 'how many intervals to watch the fleet for', Number)
  .option('--seed <number>', "for the generator's choices", Number, 1)
  .parse()
  .opts<Flags>();

const size = { ...(flags.tiny ? TINY : FULL), seed: flags.seed };
size.rounds = flags.rounds ?? size.rounds;
const figures: Figures = {};
for (const name of flags.only ?? (Object.keys(flags.tiny ? PARTS : USUAL) as Part[])) {
  process.stderr.write(`${name}: `);
  Object.assign(figures, { [name]: await PARTS[name](size) });
  process.stderr.write(`${JSON.stringify(figures[name])}\n`);
}

const hardware = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
if (flags.json)
  console.log(JSON.stringify({ ...ratiosOf(figures), hardware, size, figures }, null, 2));
else printTables(hardware, figures);

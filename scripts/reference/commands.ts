import type { Command, Option } from 'commander';
import { createProgram } from '../../services/cli/src/program.ts';
import { blocks, code, codeList, sentence, table } from './markdown.ts';

function flagRow({ flags, description, argChoices, defaultValue }: Option): string[] {
  const choices = argChoices ? `: ${codeList(argChoices)}` : '';
  const fallback = typeof defaultValue === 'string' ? ` (default: ${code(defaultValue)})` : '';
  return [code(flags), sentence(description + choices + fallback)];
}

const section = (command: Command): string =>
  blocks(
    `### ${code(command.name())}`,
    code(`stallwatch ${command.name()} ${command.usage()}`),
    command.description().split('\n\n').map(sentence),
    table(['Flag', 'Meaning'], command.options.map(flagRow)),
  );

export function commandsReference(): string {
  const { commands } = createProgram();
  const groups = [...new Set(commands.map((command) => command.helpGroup()))];
  return blocks(
    groups.flatMap((group) => [
      `## ${group.replace(/:$/, '')}`,
      ...commands.filter((command) => command.helpGroup() === group).map(section),
    ]),
  );
}

// `juju models` and `juju show-model`, which give each model's own status and nothing of what is in it.
import { isObject } from '@stallwatch/sources/wire';
import { fromTables, isListOf, type Piece } from '../../piece.ts';
import { rowsOf, type Table } from '../../text/columns.ts';
import { cliStatus, fields, words, type Fields } from './cliStatus.ts';
import { MODEL_LIST } from './layouts.ts';

export interface Listed {
  name: string;
  controller?: string;
  life?: unknown;
  status?: Fields;
}

const pieceOf = (what: string, listed: Listed[]): Piece => ({
  what,
  lists: { listed },
  names: listed.map(({ controller = '', name }) => `${controller}:${name}`),
});

/** Another user's model is listed as `owner/name`, and the current one has a star. */
const shortName = (name = ''): string => name.replace(/^.*\/|\*$/g, '');

export function modelsInTable(table: Table, lines: string[]): Piece {
  const above = lines.slice(Math.max(0, table.at - 4), table.at).join('\n');
  const controller = /\bController: (\S+)\s*$/i.exec(above)?.[1];
  const listed = rowsOf([table], MODEL_LIST).map(({ model, status }) => ({
    name: shortName(model),
    controller,
    status: { status },
  }));
  return fromTables(pieceOf('a table of Juju models', listed), [table]);
}

export function modelsInDocument(document: unknown): Piece | undefined {
  const list = fields(document).models ?? Object.values(fields(document));
  if (!isListOf(list, 'short-name', 'model-uuid')) return undefined;
  return pieceOf(
    'Juju models',
    list.filter(isObject).map((model) => ({
      name: shortName(words(model['short-name'])),
      controller: words(model['controller-name']),
      life: model.life,
      status: cliStatus(model.status) ?? { status: '-' },
    })),
  );
}

// Judges a constraint as Nomad's scheduler does. Where we might differ from it, there is no verdict.
import { compareText } from '@stallwatch/core';
import { lookUp } from '../../wire.ts';
import type { Constraint, NodeFacts } from '../probes/kinds.ts';
import type { Node } from '../schema.ts';

/** Unset if the node has no such value, and null if we do not know it. */
export function valueOf(
  target: string,
  node: Node,
  facts: NodeFacts | undefined,
): string | null | undefined {
  if (!target.startsWith('${')) return target;
  if (/^\$\{(attr|meta)\./.test(target)) return facts ? lookUp(facts.values, target) : null;
  if (target === '${node.unique.id}') return node.ID;
  if (target === '${node.unique.name}') return node.Name;
  if (target === '${node.datacenter}') return node.Datacenter ?? null;
  if (target === '${node.class}') return node.NodeClass ?? '';
  return target === '${node.pool}' ? (node.NodePool ?? null) : undefined;
}

export const isEquality = (operand: string): boolean => /^(==?|is)$/.test(operand);

/** Unset if it cannot be told. */
export function meets(
  { LTarget, Operand, RTarget }: Constraint,
  node: Node,
  facts: NodeFacts | undefined,
): boolean | undefined {
  const [left, right] = [valueOf(LTarget, node, facts), valueOf(RTarget, node, facts)];
  if (left === null || right === null || Operand.startsWith('distinct_')) return undefined;
  if (Operand === 'is_set') return left !== undefined;
  if (Operand === 'is_not_set') return left === undefined;
  if (Operand === '!=' || Operand === 'not') return (left ?? '') !== (right ?? '');
  if (left === undefined || right === undefined) return false;
  if (isEquality(Operand)) return left === right;
  if (Operand === 'regexp') return matches(left, right);
  if (Operand === 'version' || Operand === 'semver') return meetsVersion(left, right);
  if (Operand.startsWith('set_contains')) {
    const has = (item: string): boolean => itemsOf(left).includes(item);
    return Operand.endsWith('_any') ? itemsOf(right).some(has) : itemsOf(right).every(has);
  }
  const areNumbers = [left, right].every((one) => /^[+-]?\d+(\.\d+)?$/.test(one));
  return holds(Operand, areNumbers ? Number(left) - Number(right) : compareText(left, right));
}

const itemsOf = (list: string): string[] => list.split(',').map((item) => item.trim());

const holds = (operator: string, difference: number): boolean | undefined =>
  lookUp(
    {
      '=': difference === 0,
      '!=': difference !== 0,
      '<': difference < 0,
      '<=': difference <= 0,
      '>': difference > 0,
      '>=': difference >= 0,
    },
    operator,
  );

/** Only for plain numbers, since `version` and `semver` order prereleases in different ways. */
function meetsVersion(version: string, wanted: string): boolean | undefined {
  const partsOf = (text: string): number[] | undefined =>
    /^v?(\d+(?:\.\d+){0,2})$/.exec(text)?.[1]?.split('.').map(Number);
  const own = partsOf(version);
  const verdicts = itemsOf(wanted).map((clause) => {
    const [, operator = '=', text = ''] = /^(~>|[<>!]?=|[<>])? *(.*)$/.exec(clause) ?? [];
    const bound = partsOf(text);
    if (!own || !bound) return undefined;
    const difference = [0, 1, 2].map((n) => (own[n] ?? 0) - (bound[n] ?? 0)).find(Boolean) ?? 0;
    return operator === '~>'
      ? difference >= 0 && bound.slice(0, -1).every((part, n) => part === own[n])
      : holds(operator, difference);
  });
  return verdicts.includes(undefined) ? undefined : verdicts.every(Boolean);
}

/** Anyone who can submit a job writes the pattern. Go never backtracks, and JavaScript takes hours over `(a+)+$`. */
function matches(value: string, pattern: string): boolean | undefined {
  const isSimple =
    (pattern.match(/[*+?{]/g) ?? []).length <= 2 &&
    (pattern.match(/\(/g) ?? []).length <= 2 &&
    !/\)[*+{]|\(\?|\[:|\\[^dws\W]/.test(pattern);
  if (!isSimple || Math.max(value.length, pattern.length) > 100) return undefined;
  try {
    return new RegExp(pattern).test(value);
  } catch {
    return undefined;
  }
}

import type { JSX } from 'preact';
import runbook from '../../../../docs/runbook.md?raw';
import { Markdown } from '../components/markdown.tsx';
import { Empty, useTitle } from '../components/states.tsx';
import { linkTo } from '../router.ts';

/** The sections that are named after a rule. */
const SECTIONS = new Map(
  runbook.split(/^## /m).flatMap((section) => {
    const [, rule, text] = /^([a-z-]+)\n([^]*)/.exec(section) ?? [];
    return rule && text ? [[rule, text] as const] : [];
  }),
);

export function RunbookView({ rule }: { rule: string }): JSX.Element {
  useTitle(`Runbook ${rule}`);
  const text = SECTIONS.get(rule);
  return (
    <div class="runbook">
      {text ? (
        <article class="panel padded">
          <h1>
            {rule} <span>runbook</span>
          </h1>
          <Markdown text={text} />
        </article>
      ) : (
        <Empty icon="search" title={rule ? 'There is no such rule' : 'Runbook'}>
          Choose a rule from the list.
        </Empty>
      )}
      <nav aria-label="Rules">
        {[...SECTIONS.keys()].map((name) => (
          <a href={linkTo(`/runbook/${name}`)} aria-current={name === rule}>
            {name}
          </a>
        ))}
      </nav>
    </div>
  );
}

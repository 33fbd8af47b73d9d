import type { JSX } from 'preact';
import SECTIONS from '../../../../docs/runbook.md?sections';
import { Commands } from '../components/commands.tsx';
import { Empty, useTitle } from '../components/states.tsx';
import { linkTo } from '../router.ts';

/** Only for the runbook's own HTML, which is made at build time. It holds no vendor's text. */
function Prose({ html }: { html: string }): JSX.Element {
  const link = (_: string, rule: string): string => `href="${linkTo(`/runbook/${rule}`)}"`;
  return <div dangerouslySetInnerHTML={{ __html: html.replace(/href="#([a-z-]+)"/g, link) }} />;
}

export function RunbookView({ rule }: { rule: string }): JSX.Element {
  useTitle(`Runbook ${rule}`);
  const blocks = SECTIONS.get(rule);
  return (
    <div class="runbook">
      {blocks ? (
        <article class="panel padded">
          <h1>
            {rule} <span>runbook</span>
          </h1>
          <div class="prose">
            {blocks.map((block) =>
              'html' in block ? <Prose html={block.html} /> : <Commands text={block.commands} />,
            )}
          </div>
        </article>
      ) : (
        <Empty icon="search" title={rule ? 'There is no such rule built in' : 'Runbook'}>
          {rule && (
            <>
              If it is one of your <code>customRules</code>, its alert says what matched. Give it a{' '}
              <code>runbook</code>, and its alerts link to that.{' '}
            </>
          )}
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

// The subset of Markdown that the runbook uses, rendered as elements and never as raw HTML.
import type { ComponentChildren, JSX } from 'preact';
import { linkTo } from '../router.ts';
import { Commands } from './commands.tsx';

const INLINE = /(`[^`]+`|\*\*[^*]+\*\*|\[[^\]]+\]\([^)]+\))/;
const ITEM = /^(?:-|\d+\.) /m;

export function Markdown({ text }: { text: string }): JSX.Element {
  const parts = text.split(/^ *```\w*\n([^]*?)\n *```$/m);
  return (
    <div class="prose">
      {parts.map((part, index) =>
        index % 2 ? <Commands text={dedent(part)} /> : part.split(/\n{2,}/).map(block),
      )}
    </div>
  );
}

const dedent = (code: string): string =>
  code.replace(new RegExp(`^ {0,${code.search(/\S|$/)}}`, 'gm'), '');

function block(text: string): JSX.Element {
  const [lead = '', ...items] = text.trim().split(ITEM);
  return (
    <>
      {lead &&
        (lead.startsWith('#') ? (
          <h3>{inline(lead.replace(/^#+ /, ''))}</h3>
        ) : (
          <p>{inline(lead)}</p>
        ))}
      {items.length > 0 && (
        <ul>
          {items.map((item) => (
            <li>{inline(item)}</li>
          ))}
        </ul>
      )}
    </>
  );
}

function inline(text: string): ComponentChildren {
  return text.split(INLINE).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith('`')) return <code>{part.slice(1, -1)}</code>;
    if (part.startsWith('*')) return <b>{inline(part.slice(2, -2))}</b>;
    const [label = '', target = ''] = part.slice(1, -1).split('](');
    if (target.startsWith('#'))
      return <a href={linkTo(`/runbook/${target.slice(1)}`)}>{inline(label)}</a>;
    if (target.startsWith('https://')) return <a href={target}>{inline(label)}</a>;
    // The gateway serves no other page of the docs, so name the file instead of linking to it.
    return (
      <>
        {inline(label)} (<code>docs/{target.replace(/#.*/, '')}</code>)
      </>
    );
  });
}

import type { ComponentChildren, JSX } from 'preact';

interface Props<Node> {
  /** Each comes after its parent, one level deeper. */
  nodes: Node[];
  draw: (node: Node) => ComponentChildren;
  /** What stands for the branches of a node that are left out. */
  leftOut: (node: Node) => ComponentChildren[];
  rest?: ComponentChildren[];
}

/** A flat list of nodes as nested lists. */
export function Tree<Node extends { depth: number }>({
  nodes,
  draw,
  leftOut,
  rest = [],
}: Props<Node>): JSX.Element | null {
  if (nodes.length + rest.length === 0) return null;
  const starts = [...nodes.entries()].filter(([, { depth }]) => depth === nodes[0]?.depth);
  return (
    <ul>
      {starts.map(([start, node], index) => (
        <li>
          {draw(node)}
          <Tree
            nodes={nodes.slice(start + 1, starts[index + 1]?.[0])}
            draw={draw}
            leftOut={leftOut}
            rest={leftOut(node)}
          />
        </li>
      ))}
      {rest.map((text) => (
        <li>
          <div class="folded muted">{text}</div>
        </li>
      ))}
    </ul>
  );
}

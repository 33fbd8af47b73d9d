import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { showToast } from './dialog.tsx';

export function Commands({ text }: { text: string }): JSX.Element {
  const block = useRef<HTMLPreElement>(null);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      showToast('Copied.');
    } catch {
      // Browsers offer the clipboard only over HTTPS and on localhost.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      showToast('Selected. Press Ctrl+C to copy.');
    }
  }

  return (
    <div class="commands">
      <pre ref={block}>
        {text.split('\n').map((line) => (
          <span class={line.startsWith('#') ? 'muted' : ''}>{line}</span>
        ))}
      </pre>
      <button onClick={() => void copy()}>Copy</button>
    </div>
  );
}

import type { JSX } from 'preact';
import { request, toApiError } from '../api.ts';
import { withParams } from '../router.ts';
import { useAtParam } from '../time.ts';
import { showFailure } from './dialog.tsx';

async function download(alert: string, to: string | undefined): Promise<void> {
  try {
    const { markdown } = await request<'report'>(withParams('/v1/report', { alert, to }));
    const href = URL.createObjectURL(new Blob([markdown], { type: 'text/markdown' }));
    Object.assign(document.createElement('a'), { href, download: `incident-${alert}.md` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    showFailure(`The report could not be made. ${toApiError(error).message}`);
  }
}

/** On a rewound page, the report ends at the instant shown. */
export function ReportButton({ id }: { id: string }): JSX.Element {
  const to = useAtParam();
  return <button onClick={() => void download(id, to)}>Report</button>;
}

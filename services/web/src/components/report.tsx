import type { JSX } from 'preact';
import { request, toApiError } from '../api.ts';
import { withParams } from '../router.ts';
import { showFailure } from './dialog.tsx';

async function download(alert: string): Promise<void> {
  try {
    const { markdown } = await request<'report'>(withParams('/v1/report', { alert }));
    const href = URL.createObjectURL(new Blob([markdown], { type: 'text/markdown' }));
    Object.assign(document.createElement('a'), { href, download: `incident-${alert}.md` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    showFailure(`The report could not be made. ${toApiError(error).message}`);
  }
}

export const ReportButton = ({ id }: { id: string }): JSX.Element => (
  <button onClick={() => void download(id)}>Report</button>
);

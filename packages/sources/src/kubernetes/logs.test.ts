import { expect, test } from 'vitest';
import { screenEvent, screenPod } from './logs.ts';

test.each([
  ['exec: "run --key hunter2": executable file not found in $PATH: unknown', 'not found'],
  ['exec: "/run hunter2": stat /run hunter2: no such file or directory: unknown', 'no such file'],
  ['exec: \\"run hunter2\\": a new complaint', 'exec: its command'],
])('a command is not kept from the error %s', (error, kept) => {
  const message = `unable to start container process: ${error}`;
  const state = { waiting: { reason: 'RunContainerError', message } };
  const lastState = { terminated: { reason: 'StartError', message } };
  const event = { reason: 'Failed', message };
  screenPod({ status: { containerStatuses: [{ state, lastState }] } }, false);
  screenEvent(event, false);
  for (const { message: screened } of [state.waiting, lastState.terminated, event]) {
    expect(screened).not.toContain('hunter2');
    expect(screened).toContain(kept);
  }
});

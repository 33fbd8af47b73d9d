export { Alerter, passiveAlerter } from './alerter.ts';
export { AlertState } from './alertState.ts';
export { announceProblems, isReceiverSubject } from './notices.ts';
export { runWatchdog } from './watchdog.ts';

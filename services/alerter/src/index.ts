export { Alerter, passiveAlerter } from './alerter.ts';
export { AlertState } from './alertState.ts';
export { announceProblems, isReceiverSubject } from './notices.ts';
export { watchOver } from './watchdog.ts';

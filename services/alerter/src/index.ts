export { Alerter, passiveAlerter } from './alerter.ts';
export { AlertState } from './alertState.ts';
export { LONGEST_TICK } from './siteAlerter.ts';
export { announceProblems, isReceiverSubject, type Announcements } from './notices.ts';
export { runWatchdog } from './watchdog.ts';

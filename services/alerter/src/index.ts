export { Alerter, passiveAlerter } from './alerter.ts';
export { AlertState } from './alertState.ts';
export { takeClicks } from './buttons.ts';
export { NoticeBook } from './noticeBook.ts';
export { Notices } from './notices.ts';
export { isReceiverSubject } from './receiverProblems.ts';
export { LONGEST_TICK } from './siteAlerter.ts';
export { runWatchdog } from './watchdog.ts';

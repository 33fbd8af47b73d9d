import { chromium } from 'playwright-core';
import { onPath } from './process.ts';

/** Keeps the browser itself from calling home. */
const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-gpu',
  '--disable-quic',
  '--disable-sync',
  '--no-first-run',
];

export const launchChromium = () =>
  chromium.launch({ executablePath: onPath('chromium') ?? onPath('google-chrome'), args: QUIET });

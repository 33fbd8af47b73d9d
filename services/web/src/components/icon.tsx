import type { JSX } from 'preact';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5Z';

const PATHS = {
  good: 'M3 8.5l3.2 3.2L13 4.8',
  busy: 'M3.5 4l4 4-4 4M8.5 4l4 4-4 4',
  held: 'M5.5 3.5v9M10.5 3.5v9',
  bad: 'M4 4l8 8M12 4l-8 8',
  idle: 'M8 4.25a3.75 3.75 0 1 0 0 7.5a3.75 3.75 0 0 0 0-7.5Z',
  critical: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4ZM8 4.8v3.6M8 11v.1',
  warning: 'M8 2l6.5 11.5h-13ZM8 6.6v2.8M8 11.4v.1',
  disagree: 'M3 6h10M3 10h10M10.5 2.5l-5 11',
  unreadable: `${RING}M3.6 3.6l8.8 8.8`,
  ack: 'M8 2.5a2.6 2.6 0 1 0 0 5.2a2.6 2.6 0 0 0 0-5.2ZM3 13.5c.5-4.4 9.5-4.4 10 0',
  silence: 'M2 6v4h2.5L8 13V3L4.5 6ZM11 6l3.5 4M14.5 6L11 10',
  delivery: 'M14 2L2 7l4.8 2.2L9 14ZM14 2L6.8 9.2',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9ZM10.5 10.5L14 14',
  past: `${RING}M8 4.5V8l2.5 1.5`,
  back: 'M10 3.5L5.5 8l4.5 4.5',
  forward: 'M6 3.5L10.5 8L6 12.5',
  theme: `${RING}M8 2v12M8 5l3.5-2M8 8.5l5.5-3.2M8 12l6-3.5`,
  keys: 'M1.75 4h12.5v8H1.75ZM4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1M5.5 9.5h5',
  leave: 'M6.5 2.5H3v11h3.5M7 8h7M11.5 5.5L14 8l-2.5 2.5',
};
export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): JSX.Element => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

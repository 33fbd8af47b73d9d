// How far a machine has come since it was told to boot, by the events that MAAS logs on the way.
import { lookUp } from '../wire.ts';

/** In order. Commissioning and testing go from `ephemeral` to `scripts`. */
const STAGES = [
  'power',
  'pxe',
  'ephemeral',
  'scripts',
  'storage',
  'image',
  'configure',
  'reboot',
] as const;
export type Stage = (typeof STAGES)[number];

/** By event type. From 3.6 MAAS logs no "Powering on", so the operation's own name is its first step. */
const STEPS: Record<string, Stage> = {
  Deploying: 'power',
  Commissioning: 'power',
  'Entering rescue mode': 'power',
  'Powering on': 'power',
  'Power cycling': 'power',
  'Node powered on': 'power',
  'TFTP Request': 'pxe',
  'PXE Request': 'pxe',
  'Performing PXE boot': 'pxe',
  'Loading ephemeral': 'ephemeral',
  'Gathering information': 'scripts',
  'Running test': 'scripts',
  'Configuring storage': 'storage',
  'Installing OS': 'image',
  'Configuring OS': 'configure',
  Rebooting: 'reboot',
  'Image Deployed': 'reboot',
};

/** By curtin's descriptions of its stages. */
const CURTIN_STAGES: Record<string, Stage> = {
  'configuring storage': 'storage',
  'writing install sources to disk': 'image',
  'configuring installed system': 'configure',
};

/** The statuses in which a machine boots from the network, and those in which that ends if it fails. */
const NETWORK_BOOT =
  /^(Deploying|Commissioning|Testing|Disk erasing|Entering rescue mode|Failed (deployment|commissioning|testing|disk erasing|to enter rescue mode))$/;

export const bootsFromNetwork = (status: string): boolean => NETWORK_BOOT.test(status);

/** `step` is an event, as `type` or `type - description`. */
export const stageOf = (step: string | null | undefined): Stage | undefined =>
  lookUp(STEPS, step?.split(' - ')[0] ?? '');

export const stageOfCurtin = (words: string): Stage | undefined => lookUp(CURTIN_STAGES, words);

/** A stage that is not known comes before all others. */
export const isPast = (stage: Stage | undefined, other: Stage | undefined): boolean =>
  stage !== undefined && (other === undefined || STAGES.indexOf(stage) > STAGES.indexOf(other));

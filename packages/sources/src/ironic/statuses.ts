// What each of Ironic's words says of a node.
import type { Meaning } from '../meaning.ts';

export interface State extends Meaning {
  /** Nobody's system is on it. */
  released?: true;
  /** Ironic waits for its agent, or for the BMC to finish a step. */
  isWait?: true;
}

const released = true;
const isWait = true;
/** A step of the operation asked for a pause, which `unhold` ends. */
const HELD: State = { phase: 'waiting', waitsFor: 'a person' };

/** By `provision_state`. */
export const STATES: Record<string, State> = {
  enroll: { phase: 'offline', released, asWanted: 'nobody has put it to use yet' },
  verifying: { phase: 'operating', released },
  manageable: { phase: 'offline', released, asWanted: 'nobody has offered it for use yet' },
  inspecting: { phase: 'operating', released },
  'inspect wait': { phase: 'operating', released, isWait },
  'inspect failed': { phase: 'failed', released },
  cleaning: { phase: 'operating', released },
  'clean wait': { phase: 'operating', released, isWait },
  'clean hold': { ...HELD, released },
  'clean failed': { phase: 'failed', released },
  available: { phase: 'spare', released, asWanted: 'it is free to be used' },
  deploying: { phase: 'provisioning' },
  'wait call-back': { phase: 'provisioning', isWait },
  'deploy hold': HELD,
  'deploy failed': { phase: 'failed' },
  active: { phase: 'running', asWanted: 'it is in use' },
  deleting: { phase: 'removing', released },
  error: { phase: 'failed' },
  adopting: { phase: 'operating' },
  'adopt failed': { phase: 'failed' },
  rescuing: { phase: 'operating' },
  'rescue wait': { phase: 'operating', isWait },
  rescue: { phase: 'waiting', wanted: 'stopped', asWanted: 'a person is repairing it' },
  'rescue failed': { phase: 'failed' },
  unrescuing: { phase: 'operating' },
  'unrescue failed': { phase: 'failed' },
  servicing: { phase: 'operating' },
  'service wait': { phase: 'operating', isWait },
  'service hold': HELD,
  'service failed': { phase: 'failed' },
};

/** Of a node that is `active`. Null, where Ironic cannot ask or has yet to, says nothing. */
export const POWER_STATES: Record<string, Meaning> = {
  'power on': { phase: 'running', asWanted: 'it is on' },
  'power off': {
    phase: 'stopped',
    asWanted: 'its owner may turn it off, unless an orchestrator counts on it',
  },
  // The machine may well run. `power-control-lost` tells of its BMC.
  error: { phase: 'running' },
};

export const POWER_FAILURE = 'power failure';

// What judging a pod and diagnosing it pass to each other.
import type { Condition } from '@stallwatch/core';
import type { Container, ContainerStatus, Ending } from './schema.ts';

export type State = Condition<'replica'>;

export interface Crash {
  container: ContainerStatus;
  spec: Container | undefined;
  ending: Ending;
  ranFor: number;
  isInit?: boolean;
}

// What `check` needs to make a poll of saved objects.
export { LIST_NAMES, type ListName } from './lists.ts';
export { screenEvent, screenPod } from './logs.ts';
export { conditionOf, controllerOf, isTrue, keyOf } from './objects.ts';
export { isLive } from './pods.ts';
export { OBJECTS, type Job, type Metadata, type Objects, type Pod } from './schema.ts';

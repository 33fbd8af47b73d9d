export { RULE_NAMES, RULES } from './catalogue.ts';
export { nodesMissedBy } from './causes/away.ts';
export { awaitedBy } from './causes/relations.ts';
export { Engine } from './engine/engine.ts';
export { Fold } from './engine/fold.ts';
export { enginePart } from './engine/saved.ts';
export type { Verdict } from './engine/verdict.ts';
export { evidenceOf, nameOf } from './naming.ts';

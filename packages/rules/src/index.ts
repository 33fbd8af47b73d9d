export { RULE_NAMES, RULES } from './catalogue.ts';
export { Engine } from './engine/engine.ts';
export { Fold } from './engine/fold.ts';
export { enginePart } from './engine/saved.ts';

/** A matcher's key for a label, such as `label.team`. */
export type LabelKey = `label.${string}`;

export const isLabelKey = (key: string): key is LabelKey => /^label\../s.test(key);

export const labelIn = (key: LabelKey): string => key.slice('label.'.length);

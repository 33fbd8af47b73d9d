/** A place in the log. Offsets start again on a new topic, which begins a new epoch. */
export interface Position {
  epoch: number;
  offset: number;
}

export const comparePositions = (a: Position, b: Position): number =>
  a.epoch - b.epoch || a.offset - b.offset;

/** A position, with the start of the record there. If that record is now another, the topic was replaced. */
export interface Bookmark extends Position {
  mark: string;
}

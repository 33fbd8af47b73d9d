/** A place in the log. Offsets start again on a new topic, which begins a new epoch. */
export interface Position {
  epoch: number;
  offset: number;
}

export const comparePositions = (a: Position, b: Position): number =>
  a.epoch - b.epoch || a.offset - b.offset;

/** A position, and the start of the log's record there. If that record now differs, the topic has been replaced. */
export interface Bookmark extends Position {
  mark: string;
}

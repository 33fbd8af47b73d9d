import { z } from 'zod';
import { compiled } from '../../util/compiled.ts';
import { DamagedStore, UserError } from '../../util/errors.ts';

/** Named lists of JSON values. */
export type Sections = Record<string, unknown[]>;

/** A snapshot's contents, by the name of each part. One that `isTrusted` is not checked, unless it has to be migrated. */
export type SavedState = Record<
  string,
  { version: number; sections: Sections; isTrusted?: boolean }
>;

/** Release 0.1 saved all sections together. Each part takes those as its version 1. */
export const UNSPLIT = '';

type Migration = (sections: Sections) => Sections;

type Schemas = Record<string, z.ZodType>;
type Contents<S extends Schemas> = { [Name in keyof S]: z.infer<S[Name]>[] };

export const entrySchema = <T extends z.ZodType>(value: T) => z.tuple([z.string(), value]);

/**
 * One owner's share of a snapshot. To change what it holds, change its schemas and add a migration,
 * which raises its version. The schemas only check: they may have no defaults or transforms.
 */
export class SnapshotPart<S extends Schemas = Schemas> {
  readonly #checks: [section: string, check: (item: unknown) => z.ZodSafeParseResult<unknown>][];
  /** `load` runs once to pick an intact snapshot and again to restore it. This spares the second check. */
  readonly #loaded = new WeakMap<object, Sections>();

  constructor(
    readonly name: string,
    /** The schema of each section's items. */
    schemas: S,
    private readonly migrations: Migration[],
  ) {
    this.#checks = Object.entries(schemas).map(([section, schema]) => [section, compiled(schema)]);
  }

  get version(): number {
    return this.migrations.length + 1;
  }

  save(sections: Contents<S>): SavedState {
    return { [this.name]: { version: this.version, sections } };
  }

  /**
   * A section that was not saved is empty. Throws `DamagedStore` if an item does not fit its schema.
   * The items are not copied, so only one owner may go on from them.
   */
  load(saved: SavedState): Contents<S> {
    const stored = saved[this.name] ?? saved[UNSPLIT] ?? { version: this.version, sections: {} };
    const sections =
      this.#loaded.get(stored) ??
      this.#check(this.#migrate(stored), stored.isTrusted && stored.version === this.version);
    this.#loaded.set(stored, sections);
    return sections as Contents<S>;
  }

  #migrate({ version, sections }: SavedState[string]): Sections {
    if (version > this.version) throw writtenByNewerRelease();
    try {
      return this.migrations.slice(version - 1).reduce((old, migrate) => migrate(old), sections);
    } catch (cause) {
      throw new DamagedStore(`its part "${this.name}" cannot be migrated`, { cause });
    }
  }

  #check(sections: Sections, isTrusted = false): Sections {
    const checked: Sections = {};
    for (const [section, check] of this.#checks) {
      checked[section] = sections[section] ?? [];
      for (const item of isTrusted ? [] : checked[section]) {
        const { error } = check(item);
        if (!error) continue;
        const where = [this.name, section, ...(error.issues[0]?.path ?? [])].join('.');
        throw new DamagedStore(`it is malformed at ${where}`, { cause: error });
      }
    }
    return checked;
  }
}

export const writtenByNewerRelease = (): UserError =>
  new UserError('The saved state was written by a newer stallwatch. Upgrade this one.');

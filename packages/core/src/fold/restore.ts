import { healthOf, partsFirst } from '../health/health.ts';
import type { Vendors } from '../model/vendor.ts';
import { Site } from './site.ts';
import type { SavedState } from './snapshots/snapshotPart.ts';

/** A site from a snapshot. Its records are judged anew, since the release that saved them may have judged otherwise. */
export function restoreSite(name: string, vendors: Vendors, saved?: SavedState): Site {
  const site = new Site(name, vendors, saved);
  for (const record of partsFirst([...site.all()])) {
    const { health, worst } = healthOf(site, record);
    record.health = health;
    if (health !== 'well') record.amissSince ??= record.since;
    if (worst ?? record.worst) record.worst = worst;
  }
  return site;
}

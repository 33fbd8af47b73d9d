// Machines and units have no labels of their own. Their alerts get those of their model and application.
import { safeLabels } from '../labels.ts';
import type { Application, Summary } from './schema.ts';

type Labels = Record<string, string> | undefined;

export const ownerOf = ({ qualifier, 'owner-tag': tag }: Summary): string | undefined =>
  qualifier ?? tag?.replace(/^user-/, '');

export const modelLabels = (summary: Summary): Labels =>
  safeLabels({
    owner: ownerOf(summary),
    cloud: summary['cloud-tag']?.replace(/^cloud-/, '') || undefined,
    region: summary['cloud-region'] || undefined,
  });

export function applicationLabels(application: Application): Labels {
  const { charm, base, series, 'charm-channel': channel } = application;
  return safeLabels({
    // `ch:amd64/jammy/postgresql-429` is `postgresql`.
    charm: charm?.replace(/^\w+:(?:.*\/)?(.+?)(?:-\d+)?$/, '$1') || undefined,
    channel: channel || undefined,
    base:
      base?.name && base.channel
        ? `${base.name}@${base.channel.replace(/\/.*/, '')}`
        : series || undefined,
  });
}

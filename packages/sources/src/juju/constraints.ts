import type { Constraints } from '@stallwatch/core';

const MIB: Record<string, number> = { M: 1, G: 1024, T: 1024 ** 2, P: 1024 ** 3 };

const pairsIn = (text: string): Map<string, string> =>
  new Map(
    [...text.matchAll(/(?<![\w-])([\w-]+)=(\S*)/g)].map(([, key = '', value = '']) => [key, value]),
  );

const list = (value: string | undefined): string[] | undefined => {
  const items = value?.split(',').filter(Boolean);
  return items?.length ? items : undefined;
};

const positive = (value: number): number | undefined =>
  value > 0 && Number.isFinite(value) ? value : undefined;

/** A Juju machine's constraints: `cores=2 mem=4096M tags=a,^b`. */
export function parseJujuConstraints(text: string): Constraints {
  const pairs = pairsIn(text);
  const [, amount, unit] = /^([\d.]+)([MGTP])?$/.exec(pairs.get('mem') ?? '') ?? [];
  const tags = list(pairs.get('tags')) ?? [];
  const only = (items: string[]): string[] | undefined => (items.length > 0 ? items : undefined);
  return {
    cores: positive(Number(pairs.get('cores') ?? pairs.get('cpu-cores'))),
    memoryMiB: positive(Number(amount) * (MIB[unit ?? 'M'] ?? 1)),
    arch: pairs.get('arch') || undefined,
    tags: only(tags.filter((tag) => !tag.startsWith('^'))),
    notTags: only(tags.filter((tag) => tag.startsWith('^')).map((tag) => tag.slice(1))),
    zones: list(pairs.get('zones')),
  };
}

const TESTED = /^(agent_name|cpu_count|mem|arch|(not_)?tags|(not_in_)?(zone|pool)|name|system_id)$/;

/** The constraints that MAAS lists after "matches constraints:", in any release's format. */
export function parseMaasConstraints(text: string): Constraints {
  const resolved = /\(resolved to \\?"([^"]*?)\\?"/.exec(text)?.[1];
  const asked = [...text.matchAll(/\(u?'(\w+)', \[([^\]]*)\]\)/g)].map(
    ([, key = '', values = '']) =>
      [key, [...values.matchAll(/'([^']*)'/g)].map(([, value]) => value).join(',')] as const,
  );
  const bare = asked.length === 0 ? text.replace(/\).*$/s, '') : '';
  const pairs = new Map([...asked, ...pairsIn(resolved ?? bare)]);
  const untested = [...pairs.keys()].filter((key) => !TESTED.test(key));
  const arch = list(pairs.get('arch'))?.map((name) =>
    name.replace(/\/.*/, '').replace(/^arm$/, 'armhf'),
  );
  return {
    cores: positive(Number(pairs.get('cpu_count'))),
    memoryMiB: positive(Number(pairs.get('mem'))),
    arch: arch && [...new Set(arch)].join(','),
    tags: list(pairs.get('tags')),
    notTags: list(pairs.get('not_tags')),
    triedZone: pairs.get('zone'),
    notZones: list(pairs.get('not_in_zone')),
    pool: pairs.get('pool'),
    notPools: list(pairs.get('not_in_pool')),
    hostname: pairs.get('name'),
    instanceId: pairs.get('system_id'),
    untested: untested.length > 0 ? untested : undefined,
  };
}

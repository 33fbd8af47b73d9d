import type { Observation } from '@stallwatch/core';

export type Diagnosed = Pick<Observation, 'diagnosis' | 'detail'>;

/** One part of a diagnosis. `detail` is what the advice needs to know of it. */
export interface Finding {
  texts: (string | false | undefined)[];
  shared?: NonNullable<Diagnosed['diagnosis']>['shared'];
  detail?: Diagnosed['detail'];
}

export function combined(all: (Finding | undefined)[]): Diagnosed {
  const findings = all.filter((one) => one !== undefined);
  if (findings.length === 0) return {};
  const texts = findings.flatMap((one) => one.texts).filter(Boolean);
  return {
    diagnosis: { text: texts.join('. '), shared: findings.find(({ shared }) => shared)?.shared },
    detail: Object.fromEntries(findings.flatMap(({ detail = {} }) => Object.entries(detail))),
  };
}

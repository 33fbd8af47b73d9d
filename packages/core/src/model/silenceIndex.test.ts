import fc from 'fast-check';
import { expect, test } from 'vitest';
import { appliesTo } from './silence.ts';
import { SilenceIndex } from './silenceIndex.ts';

const wordOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 3 });
const [word, glob] = [wordOf('a', 'b', 'A'), wordOf('a', 'b', 'B', '*', '*')];
const words = fc.array(word, { maxLength: 2 });
const severity = fc.constantFrom('warning', 'critical');
const KEYS = ['rule', 'site', 'source', 'model', 'name', 'host', 'zone', 'incident', 'message'];

const record = fc.record({ name: word, source: word, scope: word, kind: word, message: word });
const alert = fc.record({
  ...{ id: word, incident: word, rule: word, site: word, severity, hosts: words, zones: words },
  subject: record,
  evidence: fc.array(record, { maxLength: 2 }),
  awayHosts: fc.option(fc.array(fc.array(word, { minLength: 1 }), { minLength: 1, maxLength: 2 }), {
    nil: undefined,
  }),
});
const patterns = fc.oneof(glob, fc.array(glob, { minLength: 1, maxLength: 2 }));
const silence = fc.record(
  {
    alerts: words,
    match: fc.dictionary(fc.constantFrom(...KEYS), patterns, { maxKeys: 2 }),
    incident: fc.record({ id: word, severity }),
  },
  { requiredKeys: ['alerts'] },
);

test('the index finds exactly the silences that trying each would', () => {
  const property = fc.property(fc.array(silence), fc.array(alert), (silences, alerts) => {
    const index = new SilenceIndex(silences);
    for (const one of alerts) {
      const found = index.covering(one).map((found) => silences.indexOf(found));
      const tried = [...silences.keys()].filter((n) => appliesTo(silences[n], one));
      expect(found.sort((a, b) => a - b)).toEqual(tried);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

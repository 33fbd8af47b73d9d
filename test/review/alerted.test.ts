// A seeded property: no route, view or metric calls well what an open alert is about. SEED plays another story.
import { iso, MINUTE, Writer } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { registry } from '@stallwatch/runtime/metrics';
import { VENDORS } from '@stallwatch/sources';
import { Alerted } from '@stallwatch/store';
import { describe, expect, onTestFinished, test } from 'vitest';
import { measure } from '../../services/projector/src/measure.ts';
import { openAt, troubledFleet } from '../support/troubledFleet.ts';
import { useStored } from './stored.ts';

const seed = Number(process.env.SEED ?? 1);
const { scenario: s, instants } = troubledFleet(seed);

describe(`what an open alert is about (seed ${seed})`, () => {
  const { ask } = useStored(s);
  const idsOf = (alerts) => alerts.map(({ subject }) => subject.id);
  const wellIn = (items) => items.flatMap(({ id, health }) => (health === 'well' ? id : []));

  test.each(instants)('is not well in `status` or the fleet at %s', async (at) => {
    const open = openAt(s, at);
    const { items } = await ask('status', { at });
    const about = items.filter(({ id }) => idsOf(open).includes(id));
    expect(about.length).toBeGreaterThan(2);
    expect(wellIn(about)).toEqual([]);
    for (const kind of new Set(about.map(({ kind }) => kind))) {
      const { items: well } = await ask('fleet', { at, kind, health: 'well' });
      expect(idsOf(open).filter((id) => wellIn(well).includes(id))).toEqual([]);
    }
  });

  test('is not well in its lane, in `why` or in the picture of its incident', async () => {
    // The last, when what was mended waits to see its recovery last.
    const at = instants.at(-1);
    const open = openAt(s, at);
    for (const { subject } of open.slice(0, 5)) {
      const { lanes } = await ask('timeline', { name: subject.id, to: at });
      const lane = lanes.find(({ id }) => id === subject.id);
      expect(lane?.spans.at(-1).health, subject.id).not.toBe('well');
    }
    const { id, subject } = open.find(({ rule }) => rule === 'power-control-lost');
    const { well, nodes } = await ask('why', { name: subject.id, at });
    const said = nodes[0].witnesses.filter(({ witness }) => witness !== 'agent');
    expect([well, wellIn(said)]).toEqual([false, []]);
    const { boxes } = await ask('stack', { id, at });
    expect(wellIn(boxes.filter(({ alert }) => alert))).toEqual([]);
  });

  test('is well again once its alert has recovered', async () => {
    const recovered = s.alerts.filter(({ endReason }) => endReason === 'recovered');
    const stillOpen = idsOf(openAt(s, iso(s.now)));
    const { items } = await ask('status', {});
    const about = (ids) => items.filter(({ id }) => ids.includes(id));
    const mended = about(idsOf(recovered).filter((id) => !stillOpen.includes(id)));
    expect(mended.length).toBeGreaterThan(0);
    expect(wellIn(mended)).toHaveLength(mended.length);
    expect(wellIn(about(stillOpen))).toEqual([]);
  });

  test('is counted in the metrics as `status` shows it, also after a restart', async () => {
    const at = instants.at(-1);
    const [fold, writer] = [new Fold('default', VENDORS), new Writer('default', 'alerter')];
    let alerted = new Alerted();
    for (const event of s.events.filter((one) => one.at < Date.parse(at) + MINUTE / 2))
      for (const change of fold.apply(event))
        alerted.apply(writer.stamp({ type: 'alert', ...change }, event.at), fold.site.now);
    alerted = new Alerted(JSON.parse(JSON.stringify(alerted.save())));
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    measure(fold.site, alerted, stop.signal);
    const { values } = await registry.getSingleMetric('stallwatch_health').get();
    const counted = values.flatMap(({ labels: { source, kind, health }, value }) =>
      Array(value).fill(`${source} ${kind} ${health}`),
    );
    const { items } = await ask('status', { at });
    expect(counted.sort()).toEqual(
      items.map(({ source, kind, health }) => `${source} ${kind} ${health}`).sort(),
    );
  });
});

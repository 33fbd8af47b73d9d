import { SimulatedIronic, SimulatedKubernetes } from '@stallwatch/simulator';
import { Scenario } from './scenario.ts';

export { buildOnMetal, runOnMetal } from '@stallwatch/simulator';

/** A `Scenario` that has a `kubernetes` and an `ironic` too, with the nodes `alder` and `birch` free, and has yet to poll. */
export function withIronic(sources = ['ironic'], settings = {}) {
  const s = Object.assign(new Scenario(settings, { fresh: true }), {
    ironic: new SimulatedIronic(),
    kubernetes: new SimulatedKubernetes(),
    sources,
  });
  s.ironic.now = s.kubernetes.now = () => s.now;
  for (const name of ['alder', 'birch']) s.ironic.add(name);
  return s;
}

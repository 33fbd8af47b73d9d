import { SimulatedKubernetes } from '@stallwatch/simulator';
import { read, sourceConfigSchema, sourceType } from '@stallwatch/sources';
import { during } from './product.ts';

/** Two nodes, and `prod/web` with a pod on each. */
export async function smallCluster(tls?) {
  const cluster = during(await new SimulatedKubernetes().listen(tls));
  const pods = cluster.addNode('node-1').addNode('node-2').deploy('prod', 'web', { replicas: 2 });
  return { cluster, pods };
}

/** A real client, as a function that polls once. */
export async function clientOf(source, env = {}) {
  const config = sourceConfigSchema.parse({ name: 'kubernetes', type: 'kubernetes', ...source });
  const type = sourceType('kubernetes');
  const client = during(await type.connect(config, { env }));
  const poll = async () => {
    const result = await client.poll(new AbortController().signal);
    const reading = read(type, result.data, { ...config, at: Date.now() });
    const named = (name) => reading.observed.find((one) => one.name === name);
    return { ...result, ...reading, named };
  };
  return Object.assign(poll, { client });
}

/** The resources that have been listed since the last call. */
export const listed = ({ calls }) =>
  calls
    .splice(0)
    .filter(({ url }) => url.searchParams.has('limit') && !url.searchParams.has('continue'))
    .map(({ url }) => url.pathname.split('/').at(-1))
    .sort();

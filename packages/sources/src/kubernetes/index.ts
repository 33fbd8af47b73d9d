import type { SourceType } from '../source.ts';
import { KubernetesClient } from './client.ts';
import { configSchema, discover, discoverAlone, type Config } from './config.ts';
import { dataSchema, type Data } from './schema.ts';
import { translate } from './translate.ts';
import { vendor } from './vendor.ts';

export const kubernetes = {
  system: 'kubernetes',
  witness: 'orchestrator',
  vendor,
  configSchema,
  dataSchema,
  translate,
  discover,
  discoverAlone,
  howToDiscover: 'set KUBECONFIG',
  connect: (config, context) => Promise.resolve(new KubernetesClient(config, context)),
  limitedAccountHint:
    'The account may not list pods in the whole cluster, so only its own namespace is read. Bind it to the role in infra/kubernetes/role.yaml, or list its namespaces under `include`.',
} satisfies SourceType<Config, Data>;

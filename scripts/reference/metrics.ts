import { registry } from '../../packages/runtime/src/telemetry/metrics.ts';
import { blocks, code, codeList, sentence, table } from './markdown.ts';

/** prom-client's types leave out the labels, and call the type a number. */
interface Metric {
  name: string;
  help: string;
  type: string;
  labelNames: string[];
}

export function metricsReference(): string {
  // The registry also has Node's own metrics, once any instance has run in this process.
  const metrics = (registry.getMetricsAsArray() as unknown as Metric[]).filter(({ name }) =>
    name.startsWith('stallwatch_'),
  );
  return blocks(
    '## Metrics',
    table(
      ['Metric', 'Type', 'Labels', 'Meaning'],
      metrics.map(({ name, type, labelNames, help }) => [
        code(name),
        type,
        codeList(labelNames),
        sentence(help),
      ]),
    ),
  );
}

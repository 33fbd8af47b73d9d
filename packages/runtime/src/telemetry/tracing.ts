import type * as Api from '@opentelemetry/api';
import type { Environment } from '../files/configFile.ts';

/** Loaded only when tracing is on, so that it costs nothing otherwise. */
let api: typeof Api | undefined;

function isWanted(env: Environment): boolean {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER === 'none')
    return false;
  return Boolean(
    env.OTEL_TRACES_EXPORTER ||
    env.OTEL_EXPORTER_OTLP_ENDPOINT ||
    env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT,
  );
}

/** Exports traces if the OTEL_* variables ask for it. Returns a function that flushes and stops. */
export async function startTracing(
  service: string,
  env: Environment,
): Promise<() => Promise<void>> {
  if (!isWanted(env)) return () => Promise.resolve();
  const { NodeSDK } = (await import('@opentelemetry/sdk-node')).default;
  // Left unset, these two would export metrics and logs as well.
  const sdk = new NodeSDK({
    serviceName: env.OTEL_SERVICE_NAME || service,
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  api = await import('@opentelemetry/api');
  return () => sdk.shutdown().catch(() => undefined);
}

/** The span under way, as a W3C traceparent that an event or a request can carry. */
export function currentTrace(): string | undefined {
  const carrier: { traceparent?: string } = {};
  api?.propagation.inject(api.context.active(), carrier);
  return carrier.traceparent;
}

interface SpanOptions {
  /** Default: the span under way. */
  parent?: string;
  attributes?: Record<string, string | number>;
}

/** Runs `work` in a span, which ends when it returns or its promise settles. */
export function traced<T>(name: string, { parent, attributes }: SpanOptions, work: () => T): T {
  if (!api) return work();
  const context = api.propagation.extract(api.context.active(), { traceparent: parent });
  return api.trace
    .getTracer('stallwatch')
    .startActiveSpan(name, { attributes }, context, (span) => {
      const end = (): void => span.end();
      const result = work();
      if (result instanceof Promise) result.then(end, end);
      else end();
      return result;
    });
}

/** Marks the span under way as failed. `reason` must hold no secret. */
export function failTrace(reason: string): void {
  api?.trace.getActiveSpan()?.setStatus({ code: api.SpanStatusCode.ERROR, message: reason });
}

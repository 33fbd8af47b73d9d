import type { Context, Route, WorkerName } from '../route.ts';
import { ROUTES, type RouteName } from '../routes/index.ts';
import { WORKER_LIMITS } from './limits.ts';
import { RouteWorker } from './routeWorker.ts';

/** The build puts it beside the rest of the bundle. */
const ENTRY = new URL('worker.js', import.meta.url);

/** The threads that keep a listener's costly requests off the alerter's. */
export class Workers {
  readonly #byName = new Map<WorkerName, RouteWorker>();

  /** A route's reply as JSON. It is worked out in the worker that the route names, or else here. */
  async answer(name: RouteName, input: unknown, context: Context): Promise<string> {
    const route: Route = ROUTES[name];
    const worker = await route.worker?.(input, context);
    return worker
      ? this.#named(worker).answer({ route: name, input }, context)
      : JSON.stringify(await route.handle(input, context));
  }

  close(): void {
    for (const worker of this.#byName.values()) worker.close();
  }

  #named(name: WorkerName): RouteWorker {
    const worker = this.#byName.get(name) ?? new RouteWorker(ENTRY, WORKER_LIMITS[name]);
    this.#byName.set(name, worker);
    return worker;
  }
}

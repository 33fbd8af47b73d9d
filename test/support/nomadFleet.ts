import { Scenario } from './scenario.ts';

export const passing = () => ({ results: [check('success')], passed: true });
export const check = (Status, fields = {}) => ({
  Check: 'ready',
  Service: 'shop',
  Mode: 'healthiness',
  Status,
  StatusCode: Status === 'failure' ? 503 : 200,
  ...fields,
});
export const server = (n, Status = 'alive', expect = 3) => ({ Name: `s${n}`, Status, expect });

/** A cluster whose polls also hold what the client reads beyond the lists. It has yet to be polled. */
export class NomadFleet extends Scenario {
  details = {
    specifications: {},
    schedules: {},
    checks: {},
    servers: [1, 2, 3].map((n) => server(n)),
  };
  tamper = (_source, data) => ({ ...data, ...this.details });

  constructor(settings = {}) {
    super(settings, { fresh: true });
    for (const name of ['edge-1', 'edge-2'])
      this.nomad.addNode(name).Drivers = {
        docker: { Detected: true, Healthy: true, HealthDescription: 'Healthy' },
        exec: { Detected: false, Healthy: false, HealthDescription: 'Driver must run as root' },
        qemu: { Detected: false, Healthy: false, HealthDescription: '' },
      };
  }

  poll() {
    return super.poll(['nomad']);
  }

  /** A service whose deployment has succeeded. Each replica has a prestart, a main and a poststop task, and a check. */
  service(id, count, fields = {}) {
    const job = this.nomad.addJob(id, fields);
    const { deployment, group } = this.nomad.deploy(job, count, {
      PlacedAllocs: count,
      HealthyAllocs: count,
    });
    deployment.Status = 'successful';
    const wanted = { count, lasting: ['app'], nomadChecks: true };
    const specification = { version: 0, groups: { app: wanted } };
    this.details.specifications[`default/${id}`] = specification;
    const allocations = Array.from({ length: count }, (_, slot) => this.replica(job, slot));
    return { job, deployment, group, specification, wanted, allocations };
  }

  replica(job, slot, fields = {}, checks = passing()) {
    const started = { Type: 'Started', Time: this.now * 1e6 };
    const allocation = this.nomad.place(job, slot, {
      DeploymentStatus: { Healthy: true },
      TaskStates: {
        init: { State: 'dead', Events: [started, { ...started, Type: 'Terminated', ExitCode: 0 }] },
        app: { State: 'running', Events: [started] },
        cleanup: { State: 'pending', Events: [{ ...started, Type: 'Received' }] },
      },
      ...fields,
    });
    this.details.checks[allocation.ID] = checks;
    return allocation;
  }

  /** Submits the next version of a service, and starts its deployment. */
  update({ job, specification, wanted }, fields = {}) {
    const started = this.nomad.deploy(job, wanted.count, fields);
    Object.assign(started.deployment, {
      JobVersion: ++specification.version,
      JobSpecModifyIndex: ++job.JobModifyIndex,
    });
    return started;
  }
}

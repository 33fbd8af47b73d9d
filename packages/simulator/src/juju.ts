import { WebSocketServer, type WebSocket } from 'ws';
import { JujuModel, uuidOf } from './jujuModel.ts';
import { certificateFor, Simulator, type Answer, type Certificate } from './server.ts';

interface Frame {
  'request-id': number;
  type: string;
  version: number;
  request: string;
  params?: Record<string, unknown>;
}

type Result = { response: unknown } | { error: string; 'error-code'?: string };

/** The facade versions that each major release offers. */
const FACADES: Record<string, Record<string, number[]>> = {
  2: { Client: [1, 2, 3, 4, 5, 6], ModelManager: [7, 8, 9] },
  3: { Client: [6, 7, 8], ModelManager: [9, 10] },
  4: { Client: [8], ModelManager: [11] },
};

const major = (version: unknown): string => (typeof version === 'string' ? version : '2').charAt(0);

/** A controller's websocket API: login, the list of models, and their status. */
export class SimulatedJuju extends Simulator {
  readonly uuid = uuidOf('controller of the simulation');
  readonly models = new Map<string, JujuModel>();
  readonly user = 'stallwatch';
  readonly password = 'simulated-juju-password';
  version = '3.6.8';
  superuser = true;
  #certificate: Certificate | undefined;
  #sockets: WebSocketServer | undefined;

  /** The model of this name, made if need be. */
  model(name: string): JujuModel {
    const model = this.models.get(name) ?? new JujuModel(name, () => this.time);
    this.models.set(name, model);
    return model;
  }

  /** What Juju writes on an instance that it has made. */
  tags(model: string, machine: string): Record<string, string> {
    return {
      'juju-controller-uuid': this.uuid,
      'juju-model-uuid': uuidOf(model),
      'juju-machine-id': `${model}-machine-${machine}`,
    };
  }

  source(name = 'juju'): { type: string; [key: string]: unknown } {
    const { user, password } = this;
    return {
      name,
      type: 'juju',
      endpoints: [`127.0.0.1:${this.port}`],
      user,
      password,
      tls: { ca: this.#certificate?.cert },
    };
  }

  /** What a poll would find, as a recording holds it. */
  data(): object {
    const models = [...this.models.values()].map((model) => ({
      summary: this.#summary(model),
      ...(typeof model.fault === 'object' ? model.fault : { status: model.fullStatus() }),
    }));
    return structuredClone({ models, superuser: this.superuser });
  }

  override async listen(): Promise<this> {
    await super.listen((this.#certificate ??= await certificateFor('juju-apiserver')));
    this.#sockets = new WebSocketServer({ server: this.server });
    this.#sockets.on('connection', (socket, request) => this.#converse(socket, request.url ?? ''));
    return this;
  }

  override close(): Promise<void> {
    for (const socket of this.#sockets?.clients ?? []) socket.terminate();
    return super.close();
  }

  protected answer(): Answer {
    return { status: 400, body: 'Bad Request' };
  }

  #converse(socket: WebSocket, path: string): void {
    const model = [...this.models.values()].find(({ uuid }) => path === `/model/${uuid}/api`);
    let client: string | undefined;
    socket.on('error', () => socket.terminate());
    socket.on('message', (data: Buffer) => {
      const frame = JSON.parse(data.toString()) as Frame;
      this.note({
        method: `${frame.type}.${frame.request} v${frame.version}`,
        url: new URL(path, this.origin),
        headers: {},
        body: '',
      });
      const isLogin = frame.request === 'Login';
      if (!isLogin && model?.fault === 'hang') return;
      const result = isLogin
        ? this.#logIn(frame, path === '/api' || model !== undefined)
        : this.#call(frame, client, model);
      if (isLogin && 'response' in result) client = major(frame.params?.['client-version']);
      // An error comes with an empty response.
      socket.send(JSON.stringify({ 'request-id': frame['request-id'], response: {}, ...result }));
    });
  }

  #logIn({ params }: Frame, exists: boolean): Result {
    if (!exists) return { error: 'unknown model', 'error-code': 'model not found' };
    if (params?.['auth-tag'] !== `user-${this.user}` || params.credentials !== this.password) {
      return { error: 'invalid entity name or password', 'error-code': 'unauthorized access' };
    }
    const facades = Object.entries({ ...FACADES[major(this.version)], Pinger: [1] }).map(
      ([name, versions]) => ({ name, versions }),
    );
    const user = {
      identity: `user-${this.user}`,
      'controller-access': this.superuser ? 'superuser' : 'login',
    };
    return {
      response: {
        'server-version': this.version,
        facades,
        'controller-tag': `controller-${this.uuid}`,
        'user-info': user,
      },
    };
  }

  #call(
    { type, version, request, params }: Frame,
    client: string | undefined,
    model: JujuModel | undefined,
  ): Result {
    const server = major(this.version);
    if (!client) return { error: 'not logged in' };
    if (type === 'Pinger' && request === 'Ping') return { response: {} };
    if (!FACADES[server]?.[type]?.includes(version))
      return { error: `unknown version (${version}) of interface "${type}"` };
    const apart = server === '4' ? 0 : Math.abs(Number(client) - Number(server));
    if (apart > (request === 'FullStatus' ? 1 : 0))
      return { error: `client incompatible with server ${this.version}` };
    if (request === 'FullStatus' && model)
      return typeof model.fault === 'object' ? model.fault : { response: model.fullStatus() };
    if (request !== 'ListModelSummaries' || model)
      return { error: `unknown method ${request}`, 'error-code': 'not implemented' };
    if (server === '4' && params?.all && !this.superuser) {
      const error = 'permission denied: cannot list all models as non-admin user';
      return { error, 'error-code': 'unauthorized access' };
    }
    const results = [...this.models.values()].map((one) => ({ result: this.#summary(one) }));
    return { response: { results: results.length > 0 ? results : null } };
  }

  #summary({ name, uuid, life, status }: JujuModel): object {
    const owner =
      major(this.version) === '4' ? { qualifier: 'admin' } : { 'owner-tag': 'user-admin' };
    return {
      name,
      uuid,
      life,
      status: { status: status.status, info: status.info, since: status.since },
      type: 'iaas',
      'controller-uuid': this.uuid,
      'is-controller': name === 'controller',
      ...owner,
    };
  }
}

import { isDeepStrictEqual } from 'node:util';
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

/** One socket. Juju settles the last three at login, and keeps them for as long as it is open. */
interface Session {
  path: string;
  model: JujuModel | undefined;
  client?: string;
  superuser?: boolean;
  upgrading?: boolean;
}

const DENIED = { error: 'permission denied', 'error-code': 'unauthorized access' };

/** The facade versions that each major release offers. */
const FACADES: Record<string, Record<string, number[]>> = {
  2: { Client: [1, 2, 3, 4, 5, 6], Controller: [9, 10, 11], ModelManager: [7, 8, 9], Storage: [6] },
  3: { Client: [6, 7, 8], Controller: [11, 12], ModelManager: [9, 10], Storage: [6] },
  4: { Client: [8], Controller: [12, 13], ModelManager: [11] },
};

const major = (version: unknown): string => (typeof version === 'string' ? version : '2').charAt(0);

/**
 * One machine of a controller, with its websocket API: login, the list of models, and their status.
 * As in Juju, a user's connection stays open without pings.
 */
export class SimulatedJuju extends Simulator {
  uuid = uuidOf('controller of the simulation');
  models = new Map<string, JujuModel>();
  readonly user = 'stallwatch';
  password = 'simulated-juju-password';
  /** A login that it has given Juju's client, which then needs no password. */
  macaroons: object[] | undefined;
  version = '3.6.8';
  /** Its name in Juju's client, which a recording holds if the source was configured with it. */
  controller: string | undefined;
  superuser = true;
  /** A login during an upgrade may only ping and ask for a model's status. */
  upgrading = false;
  /** The controller's machines, as a login lists them. If there are none, it lists only loopback. */
  servers: { port: number; scope: string }[] = [];
  /** May fail a call in the simulator's place, or hold it up. */
  interceptCall:
    | ((request: string, model?: string) => Result | undefined | Promise<Result | undefined>)
    | undefined;
  certificate: Certificate | undefined;
  #sockets: WebSocketServer | undefined;
  readonly #silenced = new WeakSet<WebSocket>();

  get openSockets(): number {
    return this.#sockets?.clients.size ?? 0;
  }

  /** Starts another machine of this controller. Each then lists both, as if on the cloud's network. */
  async addPeer(): Promise<SimulatedJuju> {
    const { models, certificate, version } = this;
    const peer = await Object.assign(new SimulatedJuju(), {
      models,
      certificate,
      version,
    }).listen();
    const ports = new Set([this.port, ...this.servers.map(({ port }) => port), peer.port]);
    this.servers = peer.servers = [...ports].map((port) => ({ port, scope: 'local-cloud' }));
    return peer;
  }

  /** The open sockets answer no more, as when a firewall has forgotten them. New ones work. */
  silenceSockets(): void {
    for (const socket of this.#sockets?.clients ?? []) this.#silenced.add(socket);
  }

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
      tls: { ca: this.certificate?.cert },
    };
  }

  /** What a poll would find, as a recording holds it. */
  data(): object {
    const { controller } = this;
    const models = [...this.models.values()].map((model) => ({
      summary: this.#summary(model),
      ...(typeof model.fault === 'object' ? model.fault : { status: model.fullStatus() }),
    }));
    return structuredClone({
      models,
      superuser: this.superuser,
      ...(controller && { controller }),
    });
  }

  override async listen(): Promise<this> {
    await super.listen((this.certificate ??= await certificateFor('juju-apiserver')));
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
    const session: Session = { path, model };
    const reply = async (frame: Frame): Promise<void> => {
      const isLogin = frame.request === 'Login';
      if (frame.request === 'FullStatus' && model?.fault === 'hang') return;
      const result =
        (await this.interceptCall?.(frame.request, model?.name)) ??
        (isLogin ? this.#logIn(frame, session) : this.#call(frame, session));
      if (this.#silenced.has(socket)) return;
      // An error comes with an empty response.
      const sent = JSON.stringify({ 'request-id': frame['request-id'], response: {}, ...result });
      this.sentBytes += sent.length;
      socket.send(sent);
    };
    socket.on('error', () => socket.terminate());
    socket.on('message', (data: Buffer) => {
      const frame = JSON.parse(data.toString()) as Frame;
      this.note({
        method: `${frame.type}.${frame.request} v${frame.version}`,
        url: new URL(path, this.origin),
        headers: {},
        body: '',
      });
      if (!this.#silenced.has(socket)) void reply(frame);
    });
  }

  get #access(): string {
    return this.superuser ? 'superuser' : 'login';
  }

  #logIn({ params }: Frame, session: Session): Result {
    const { path, model } = session;
    if (path !== '/api' && !model)
      return { error: 'unknown model', 'error-code': 'model not found' };
    const byCookie = params?.credentials === '';
    const offered = [params?.macaroons].flat();
    if (byCookie && !offered.some((one) => isDeepStrictEqual(one, this.macaroons)))
      return { response: { 'discharge-required': {}, 'bakery-discharge-required': {} } };
    const knowsSecret = byCookie || params?.credentials === this.password;
    if (params?.['auth-tag'] !== `user-${this.user}` || !knowsSecret) {
      return { error: 'invalid entity name or password', 'error-code': 'unauthorized access' };
    }
    if (model && !model.granted && !this.superuser) return DENIED;
    const { superuser, upgrading } = this;
    Object.assign(session, { client: major(params['client-version']), superuser, upgrading });
    const machines =
      this.servers.length > 0 ? this.servers : [{ port: this.port, scope: 'local-machine' }];
    const servers = machines.map((one) => [{ value: '127.0.0.1', type: 'ipv4', ...one }]);
    const facades = Object.entries({ ...FACADES[major(this.version)], Pinger: [1] }).map(
      ([name, versions]) => ({ name, versions }),
    );
    const user = {
      identity: `user-${this.user}`,
      'controller-access': this.#access,
    };
    return {
      response: {
        'server-version': this.version,
        facades,
        servers,
        'controller-tag': `controller-${this.uuid}`,
        'user-info': user,
      },
    };
  }

  #call({ type, version, request, params }: Frame, session: Session): Result {
    const { client, model } = session;
    const server = major(this.version);
    if (!client) return { error: 'not logged in' };
    if (type === 'Pinger' && request === 'Ping') return { response: {} };
    if (!FACADES[server]?.[type]?.includes(version))
      return { error: `unknown version (${version}) of interface "${type}"` };
    const apart = server === '4' ? 0 : Math.abs(Number(client) - Number(server));
    if (apart > (request === 'FullStatus' ? 1 : 0))
      return { error: `client incompatible with server ${this.version}` };
    if (request === 'FullStatus' && model) {
      if (!model.granted && !this.superuser) return DENIED;
      const withStorage = version >= 7 && params?.['include-storage'] === true;
      if (withStorage && model.storageFault) return { error: model.storageFault };
      return typeof model.fault === 'object'
        ? model.fault
        : { response: model.fullStatus(withStorage) };
    }
    if (session.upgrading)
      return { error: 'upgrade in progress', 'error-code': 'upgrade in progress' };
    if (request === 'ListStorageDetails' && model)
      return { response: { results: [{ result: model.storage }] } };
    if (request === 'StatusHistory' && model) {
      const [{ tag }] = params?.requests as [{ tag: string }];
      return { response: { results: [{ history: { statuses: model.history.get(tag) ?? [] } }] } };
    }
    if (request === 'GetControllerAccess' && !model) {
      const result = { 'user-tag': `user-${this.user}`, access: this.#access };
      return { response: { results: [{ result }] } };
    }
    if (request === 'ListModelSummaries' && !model)
      return this.#list(params?.all === true, session);
    return { error: `unknown method ${request}`, 'error-code': 'not implemented' };
  }

  #list(all: boolean, session: Session): Result {
    const server = major(this.version);
    if (server === '4' && all && !session.superuser)
      return { ...DENIED, error: 'permission denied: cannot list all models as non-admin user' };
    // Juju 2 looks the user's access up at each call. Later releases remember it.
    const seesAll = all && (server === '2' ? this.superuser : session.superuser);
    const results = [...this.models.values()]
      .filter(({ granted }) => granted || seesAll)
      .map((one) =>
        one.summaryError
          ? { error: { message: one.summaryError, code: '' } }
          : { result: this.#summary(one) },
      );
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
      'cloud-tag': 'cloud-simulated',
      'controller-uuid': this.uuid,
      'is-controller': name === 'controller',
      ...owner,
    };
  }
}

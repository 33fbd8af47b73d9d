import { randomUUID } from 'node:crypto';
import { WebSocketServer } from 'ws';
import { Inbox } from './inbox.ts';

/**
 * A stand-in for a Slack app with Socket Mode. Its frames are those that Slack's own client reads, and
 * a click has every field that Bolt's type `BlockButtonAction` requires.
 */
export class SlackApp extends Inbox {
  appToken = 'xapp-1-A0-simulated';
  /** The open connections, oldest first. */
  sockets = [];
  opened = 0;
  /** The ids of the envelopes that were acknowledged. */
  receipts = [];
  /** What was shown only to whoever clicked. */
  asides = [];
  /** The reason with which it ends each new connection. */
  refusal;
  answersPings = true;
  #tickets = new Set();
  #clicks = 0;

  constructor() {
    super('slack');
  }

  receiver(more = {}) {
    const url = `${this.origin}/api/chat.postMessage`;
    const bot = { url, token: 'xoxb-simulated', channel: 'C01', appToken: this.appToken };
    return super.receiver({ ...bot, groupWait: '0s', ...more });
  }

  /** The name in its certificate, if it has one. */
  host = '127.0.0.1';

  get origin() {
    return super.origin.replace('127.0.0.1', this.host);
  }

  async listen(certificate) {
    await super.listen(certificate);
    const verifyClient = ({ req }) => this.#tickets.delete(req.url);
    const server = new WebSocketServer({ server: this.server, verifyClient, autoPong: false });
    server.on('connection', (socket) => this.#greet(socket));
    return this;
  }

  close() {
    for (const socket of this.sockets) socket.terminate();
    return super.close();
  }

  #greet(socket) {
    this.opened++;
    this.sockets.push(socket);
    socket.on('error', () => {});
    socket.on('ping', () => this.answersPings && socket.pong());
    socket.on('close', () => (this.sockets = this.sockets.filter((one) => one !== socket)));
    socket.on('message', (data) => this.receipts.push(JSON.parse(data).envelope_id));
    const hello = { num_connections: this.sockets.length, connection_info: { app_id: 'A0' } };
    socket.send(JSON.stringify({ type: 'hello', ...hello }));
    if (this.refusal) this.disconnect(this.refusal, socket);
  }

  disconnect(reason, socket = this.sockets.at(-1)) {
    socket.send(JSON.stringify({ type: 'disconnect', reason, debug_info: { host: 'wss-1' } }));
  }

  buttonsOf = (index) =>
    this.messages[index].blocks.find(({ type }) => type === 'actions')?.elements ?? [];

  /** All the text of a message as it is now. */
  textOf = (index) => JSON.stringify(this.messages[index].blocks);

  /** The payload of a click on the button whose label starts with `label`. */
  clickOn(index, label, username) {
    const { text, blocks } = this.messages[index];
    const button = this.buttonsOf(index).find((one) => one.text.text.startsWith(label));
    const { block_id } = blocks.find(({ type }) => type === 'actions');
    const ts = `1700000000.${index + 1}`;
    return {
      type: 'block_actions',
      user: { id: `U${username}`, username, name: username, team_id: 'T0' },
      api_app_id: 'A0',
      token: 'verification',
      container: { type: 'message', message_ts: ts, channel_id: 'C01', is_ephemeral: false },
      trigger_id: randomUUID(),
      team: { id: 'T0', domain: 'example' },
      channel: { id: 'C01', name: 'ops' },
      message: { type: 'message', ts, text, blocks },
      response_url: `${this.origin}/actions/${index}`,
      actions: [{ ...button, block_id, action_ts: `1700000100.${++this.#clicks}` }],
    };
  }

  /** Gives the envelope's id. */
  deliver(payload, socket = this.sockets.at(-1)) {
    const envelope = { envelope_id: randomUUID(), type: 'interactive', payload };
    socket.send(JSON.stringify({ ...envelope, accepts_response_payload: false }));
    return envelope.envelope_id;
  }

  click = (index, label, username) => this.deliver(this.clickOn(index, label, username));

  answer(call) {
    const { pathname } = call.url;
    if (pathname === '/api/apps.connections.open') return this.#offerSocket(call);
    if (!pathname.startsWith('/actions/')) return super.answer(call);
    const { replace_original: replaces, text, blocks } = JSON.parse(call.body);
    const ids = blocks?.flatMap(({ block_id: id }) => id ?? []) ?? [];
    if (new Set(ids).size < ids.length) return { status: 400, body: 'invalid_blocks' };
    if (replaces) Object.assign(this.messages[pathname.split('/')[2]], { text, blocks });
    else this.asides.push(text);
    return { body: { ok: true } };
  }

  #offerSocket({ method, headers }) {
    if (method !== 'POST' || headers.authorization !== `Bearer ${this.appToken}`)
      return { body: { ok: false, error: 'invalid_auth' } };
    const path = `/link/?ticket=${randomUUID()}&app_id=A0`;
    this.#tickets.add(path);
    return { body: { ok: true, url: this.origin.replace('http', 'ws') + path } };
  }
}

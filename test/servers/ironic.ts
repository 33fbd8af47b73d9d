import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CACHE, type Download } from './downloads.ts';
import { freePort, launch, ROOT, scratchDirectory, succeeds } from './process.ts';

const VERSION = '39.0.0';
const FOLDER = join(CACHE, `ironic-${VERSION}`);
const PYTHON = join(FOLDER, 'bin/python');
const PASSWORD = 'ironic-test-password';

export const IRONIC: Download = {
  name: `Ironic ${VERSION} and its client`,
  from: 'PyPI',
  megabytes: 290,
  folder: FOLDER,
  isThere: () => existsSync(FOLDER),
  needs: () => ({
    found: succeeds('python3', '-c', 'import ensurepip, sys; assert sys.version_info >= (3, 11)'),
    what: 'Python 3.11 or later with venv, to fetch Ironic: apt-get install python3-venv',
  }),
  commands(folder) {
    const packages = [`ironic==${VERSION}`, 'python-ironicclient==6.3.0', 'python-openstackclient'];
    return [
      ['python3', '-m', 'venv', folder],
      [join(folder, 'bin/python'), '-m', 'pip', 'install', '-q', '--no-compile', ...packages],
    ];
  },
};

/** The environment's scripts name the folder that it was made in, so each is given to Python itself. */
const script = (name: string) => join(FOLDER, 'bin', name);

/** Only fake hardware, no other service, and no file outside `folder`. The waits keep their 30 minutes. */
const settings = (folder: string, port: number) => `
[DEFAULT]
host = conductor-1
my_ip = 127.0.0.1
state_path = ${folder}
tempdir = ${folder}
auth_strategy = http_basic
http_basic_auth_user_file = ${folder}/htpasswd
rpc_transport = none
enabled_hardware_types = fake-hardware
enabled_deploy_interfaces = fake,direct,noop
enabled_inspect_interfaces = fake,agent
enabled_power_interfaces = fake,redfish
enabled_boot_interfaces = fake
enabled_management_interfaces = fake
enabled_bios_interfaces = no-bios
enabled_raid_interfaces = no-raid
enabled_vendor_interfaces = no-vendor
enabled_network_interfaces = noop
enabled_storage_interfaces = noop
[api]
host_ip = 127.0.0.1
port = ${port}
api_workers = 1
[database]
connection = sqlite:///${folder}/ironic.db
[oslo_concurrency]
lock_path = ${folder}
[dhcp]
dhcp_provider = none
[service_catalog]
auth_type = none
endpoint_override = http://127.0.0.1:${port}
[inspector]
require_managed_boot = false
[nova]
send_power_notifications = false
[conductor]
sync_power_state_interval = 3
heartbeat_interval = 1
heartbeat_timeout = 3
[redfish]
connection_attempts = 1
[agent]
require_tls = false
deploy_logs_collect = never
image_download_source = http
certificates_path = ${folder}/certificates
[deploy]
http_url = http://127.0.0.1:${port}
http_root = ${folder}/http
iso_master_path = ${folder}/iso
[pxe]
images_path = ${folder}/images
instance_master_path = ${folder}/master-images
tftp_root = ${folder}/tftp
tftp_master_path = ${folder}/tftp-master
`;

/** A real Ironic on loopback: one process, on SQLite, with basic authentication. */
export async function startIronic() {
  const scratch = scratchDirectory();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const file = (name: string) => join(scratch.path, name);
  const auth = { username: 'admin', password: PASSWORD };
  const login = { OS_CLIENT_CONFIG_FILE: file('clouds.yaml'), OS_CLOUD: 'metal' };
  const env = {
    ...login,
    PATH: '/usr/bin:/bin',
    HOME: scratch.path,
    TMPDIR: scratch.path,
    PYTHONPATH: scratch.path,
    PYTHONWARNINGS: 'ignore',
  };
  const run = async (command: string, ...args: string[]) =>
    (await promisify(execFile)(command, args, { env, cwd: scratch.path })).stdout;

  copyFileSync(join(ROOT, 'test/servers/onlyLoopback.py'), file('sitecustomize.py'));
  writeFileSync(file('ironic.conf'), settings(scratch.path, port));
  const metal = { auth_type: 'http_basic', auth: { endpoint: url, ...auth } };
  writeFileSync(file('clouds.yaml'), JSON.stringify({ clouds: { metal } }));
  const hash = `import bcrypt; print(bcrypt.hashpw(b'${PASSWORD}', bcrypt.gensalt(4)).decode())`;
  writeFileSync(file('htpasswd'), `admin:${await run(PYTHON, '-c', hash)}`);
  const config = ['--config-file', file('ironic.conf')];
  await run(PYTHON, script('ironic-dbsync'), ...config, 'create_schema');

  // It ends its worker process when it is killed.
  const server = launch(PYTHON, [script('ironic'), ...config], { env, cwd: scratch.path });
  async function call(method: string, path: string, body?: object) {
    const headers = {
      authorization: `Basic ${btoa(`admin:${PASSWORD}`)}`,
      'content-type': 'application/json',
      'x-openstack-ironic-api-version': 'latest',
    };
    const reply = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path} gave ${reply.status}: ${text}`);
    return text ? JSON.parse(text) : {};
  }
  await server.until(async () => (await call('GET', 'drivers')).drivers.length);

  const ironic = {
    url,
    auth,
    login,
    call,
    node: (name: string) => call('GET', `nodes/${name}`),
    /** Makes a request again until it is accepted, since a node is locked now and then. */
    insist: (method: string, path: string, body?: object) =>
      server.until(() => call(method, path, body)),
    add: (name: string, fields: object = {}) =>
      call('POST', 'nodes', { name, driver: 'fake-hardware', ...fields }),
    set: (name: string, field: string, value: unknown) =>
      ironic.insist('PATCH', `nodes/${name}`, [{ op: 'add', path: `/${field}`, value }]),
    /** Asks for `verb`, and waits for `state`. */
    async move(name: string, verb: string, state: string) {
      await ironic.insist('PUT', `nodes/${name}/states/provision`, { target: verb });
      await server.until(async () => {
        const node = await ironic.node(name);
        return node.provision_state === state && !node.reservation;
      });
    },
    /** Runs a line in which `openstack` is the real client. It throws if that fails. */
    shell: (line: string) =>
      run('sh', '-c', `openstack() { '${PYTHON}' '${script('openstack')}' "$@"; }; ${line}`),
    stop: () => server.stop('SIGKILL').then(scratch.remove),
  };
  return ironic;
}

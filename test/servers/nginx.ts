import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { launch, onPath, scratchDirectory } from './process.ts';

/** Debian leaves /usr/sbin out of a user's PATH. */
export const nginxProgram = () => onPath('nginx') ?? onPath('/usr/sbin/nginx');

/** A real nginx with this one `server` block, which must listen on `port` of loopback. It reads none of the machine's settings. */
export async function startNginx(server: string, port: number) {
  const { path, remove } = scratchDirectory();
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((name) => `${name}_temp_path ${join(path, name)};`)
    .join('\n');
  const file = join(path, 'nginx.conf');
  writeFileSync(
    file,
    `daemon off; master_process off; pid ${join(path, 'pid')}; error_log stderr; events {}
    http { access_log off; ${folders}\n${server} }`,
  );
  const nginx = launch(nginxProgram() ?? 'nginx', ['-p', path, '-c', file]);
  await nginx.until(() => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').finally(() => socket.destroy());
  });
  return { close: () => nginx.stop().then(remove) };
}

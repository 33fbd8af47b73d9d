import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, launch, onPath, scratchDirectory, type Launched } from './process.ts';

export const alertmanagerProgram = () =>
  onPath('prometheus-alertmanager') ?? onPath('alertmanager');

const SEND_NOWHERE = { route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] };

/** A real Alertmanager on loopback, with clustering off. */
export async function startAlertmanager(config: object = SEND_NOWHERE) {
  const scratch = scratchDirectory();
  const address = `127.0.0.1:${await freePort()}`;
  const file = join(scratch.path, 'config.yml');
  writeFileSync(file, JSON.stringify(config));
  let server: Launched;
  const alertmanager = {
    url: `http://${address}`,
    alerts: async () => (await fetch(`http://${address}/api/v2/alerts`)).json(),
    async start() {
      server = launch(alertmanagerProgram() ?? 'alertmanager', [
        `--config.file=${file}`,
        `--storage.path=${scratch.path}`,
        `--web.listen-address=${address}`,
        '--cluster.listen-address=',
      ]);
      await server.until(alertmanager.alerts);
    },
    kill: () => server.stop('SIGKILL'),
    stop: () => alertmanager.kill().then(scratch.remove),
  };
  await alertmanager.start();
  return alertmanager;
}

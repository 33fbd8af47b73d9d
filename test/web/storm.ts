import { noImage } from '@stallwatch/simulator';
import { Scenario } from '../support/scenario.ts';

const range = (n) => Array.from({ length: n }, (_, index) => index);
/** Words that share no cause. */
const wordFor = (n) =>
  [...n.toString(8).padStart(2, '0')]
    .map((digit) => 'disk fan cable board memory raid power port'.split(' ')[digit])
    .join(' ');

/**
 * 09:00–09:10 is calm, and then nothing is polled until 21:10. In the next hour a hypervisor dies, an image goes
 * missing, a machine of prod or preprod fails each minute, and two jobs fall short. MAAS is down from 22:20 to 22:25.
 */
export function storm() {
  const s = new Scenario({}, { fresh: true });
  for (const n of range(60)) {
    const model = n % 2 ? 'preprod' : 'prod';
    s.maas.add(`node-${n}`, { zone: { name: n < 20 ? 'east' : 'west' } });
    if (n < 2)
      s.running(`${model}/100`, `db-${n}`)
        .juju.model(model)
        .addUnit('mysql/3', '100')
        .workload('mysql/3', 'active');
  }
  s.juju.model('prod').addUnit('mysql/30', '100').workload('mysql/30', 'active');
  for (const n of range(12)) {
    s.serving(`shop/${n}`, n < 4 ? 'c1' : n < 8 ? 'c2' : 'c3');
    s.juju.model('shop').addUnit(`web/${n}`, `${n}`).workload(`web/${n}`, 'active');
  }
  s.openstack.admin = true;
  s.nomad.addNode('n1');
  s.run('10m').now += 12 * 3_600_000;

  const cues = {
    2() {
      for (const n of range(4))
        s.juju
          .model('shop')
          .connected(`${n}`, false)
          .workload(`web/${n}`, 'unknown', '', ['lost', '']);
      for (const n of range(30)) s.juju.model('lab').addMachine(`${n}`);
      const stuck = s.nomad.addJob('stuck');
      s.nomad.deploy(stuck, 5, { PlacedAllocs: 1, HealthyAllocs: 1 });
      s.nomad.place(stuck, 0, { DeploymentStatus: { Healthy: true } });
      const api = s.nomad.addJob('api');
      s.nomad.deploy(api, 9, { PlacedAllocs: 9, HealthyAllocs: 9 }).deployment.Status =
        'successful';
      for (const n of range(9)) s.nomad.place(api, n);
    },
    4() {
      for (const n of range(30))
        s.juju.model('lab').giveUp(`${n}`, noImage('focal', ['ubuntu/jammy']));
      const last = s.nomad.lists.allocations.at(-1);
      s.nomad.taskEvent(last, 'dead', {
        Type: 'Terminated',
        ExitCode: 1,
        DisplayMessage: 'Exit Code: 1',
      });
      last.ClientStatus = 'failed';
    },
    70: () => s.outages.set('maas', 'connection refused'),
    75: () => [s.outages.clear(), s.deploying('prod/200', 'late')],
  };
  return s.run('80m', (minute) => {
    cues[minute]?.();
    const n = minute - 3;
    if (n >= -1 && n < 59) s.deploying(`${n % 2 ? 'prod' : 'preprod'}/${n + 1}`, `node-${n + 1}`);
    if (n >= 0 && n < 60) s.maas.set(`node-${n}`, 'Failed deployment', `Bad ${wordFor(n)}`);
  });
}

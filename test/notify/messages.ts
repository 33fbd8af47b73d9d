import { Scenario } from '../support/scenario.ts';

export const HOSTILE =
  '<!channel> @everyone @here <users/all> <at>Ops</at> [pay](https://evil.example) <https://evil.example|pay> www.evil.example www2.evil.example evil.example/pay tel:555 \u001B[2J ``` {{DATE(x)}}';

export function notification(size, text = 'Installation failed', name = 'cedar') {
  const s = new Scenario();
  for (let n = 0; n < size; n++) {
    s.maas.add(`${name}${n}`, { system_id: `${name}${n}`.slice(-200) });
    s.deploying(`prod/${n}`, `${name}${n}`).maas.set(`${name}${n}`, 'Failed deployment', text);
  }
  s.juju.model('prod').addUnit('db/0', '0');
  const { alerts } = s.run('1m');
  const blank = { others: { open: 0, unacknowledged: 0 }, acks: {}, formerSeverity: {} };
  return {
    ...blank,
    id: 'message-1',
    key: alerts[0].id,
    kind: 'opened',
    site: 'default',
    at: s.now + 780_000,
    alerts,
  };
}

export const notice = (kind) => ({
  id: kind,
  key: 'n',
  kind,
  at: Date.now(),
  title: 'a',
  text: 'b',
});

/** `base`, with every alert changed. */
export const altered = (base, fields) => ({
  ...base,
  alerts: base.alerts.map((alert) => ({ ...alert, ...fields })),
});

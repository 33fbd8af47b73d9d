import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Fleet } from '@stallwatch/simulator';
import { during, Product } from './product.ts';

export const MACAROONS = [
  {
    c: [{ i: 'time-before 2099-01-01T00:00:00Z' }],
    l: 'juju model',
    i64: 'AwoQ',
    s64: 'c2lnbmF0dXJl',
  },
  { c: [{ i: 'declared username stallwatch' }], i64: 'AwoR', s64: 'ZGlzY2hhcmdl' },
];

/** A home with the files that Juju's client has after `juju register` and a login: a cookie, and no password. */
export async function registered(jarOf = (cookie) => [cookie]) {
  const fleet = during(await new Fleet().listen()).deploying('prod/0', 'alder');
  const { juju } = fleet;
  juju.macaroons = MACAROONS;
  const product = during(new Product());
  const folder = join(product.path, 'juju');
  mkdirSync(join(folder, 'cookies'), { recursive: true });
  product.env.JUJU_DATA = folder;
  const { endpoints, tls } = juju.source();
  product.write('juju/controllers.yaml', {
    'current-controller': 'lab',
    controllers: { lab: { uuid: juju.uuid, 'api-endpoints': endpoints, 'ca-cert': tls.ca } },
  });
  product.write('juju/accounts.yaml', { controllers: { lab: { user: juju.user } } });
  const cookie = {
    Name: 'macaroon-7369676e',
    Value: btoa(JSON.stringify(MACAROONS)),
    Domain: juju.uuid,
    Path: '/',
    Expires: '2099-01-01T00:00:00.123456789Z',
  };
  product.write('juju/cookies/lab.json', jarOf(cookie));
  return { juju, product, folder };
}

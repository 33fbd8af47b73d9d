import { readFileSync } from 'node:fs';
import {
  externalUrlOf,
  ingestTokenOf,
  loadConfig,
  sitesOf,
  type ConfigFlags,
} from '@stallwatch/app';
import { listOf, shell, UserError } from '@stallwatch/core';
import { isGuarded, isLoopback } from '@stallwatch/gateway';
import { readText, urlSchema } from '@stallwatch/runtime';
import { SOURCE_TYPES, type UserData } from '@stallwatch/sources';
import { stringify } from 'yaml';
import { requireKnown } from '../names.ts';
import { print, printNote } from '../terminal.ts';

const INSTALL_METHODS = new Map<string, UserData>([
  ...SOURCE_TYPES.flatMap(({ system, userData }) =>
    userData ? [[system, userData] as const] : [],
  ),
  ['shell', { usage: 'sudo sh FILE on a running machine, or as the user data of a new one.' }],
]);

interface File {
  path: string;
  permissions: string;
  content: string;
}

const shipped = (name: string): string =>
  readFileSync(new URL(`../infra/agent/${name}`, import.meta.url), 'utf8');

/** Only the certificates: a PEM file may hold a private key too, and this goes to every machine. */
async function certificatesIn(path: string): Promise<string> {
  const found = (await readText(path)).match(
    /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
  );
  if (!found) throw new UserError(`--ca: ${path} holds no certificate. Give one in PEM format.`);
  return `${found.join('\n')}\n`;
}

const installer = (files: File[], commands: string[]): string =>
  [
    '#!/bin/sh',
    'set -eu',
    'root=${STALLWATCH_ROOT:-}',
    'put() { mkdir -p "$root${2%/*}"; (umask 077; cat >"$root$2"); chmod "$1" "$root$2"; }',
    ...files.map(
      ({ path, permissions, content }) =>
        `put ${permissions} ${path} <<'END-OF-FILE'\n${content}END-OF-FILE`,
    ),
    ...commands,
  ].join('\n');

/** Prints the cloud-init configuration, or the script, that installs the heartbeat agent. */
export async function agent(
  via: string,
  flags: ConfigFlags & { url?: string; site?: string; ca?: string },
): Promise<void> {
  const method = INSTALL_METHODS.get(via);
  if (!method)
    throw new UserError(
      `There is no way to install through "${via}". Choose from ${listOf([...INSTALL_METHODS.keys()], Infinity)}.`,
    );
  const config = await loadConfig(flags);
  const base = flags.url ?? externalUrlOf(config);
  if (!urlSchema.safeParse(base).success)
    throw new UserError('--url: write a URL such as https://stallwatch.example.');
  if (isLoopback(new URL(base).hostname))
    printNote(
      'Warning: other machines cannot reach this address. Set `externalUrl`, or give --url.',
    );
  const sites = sitesOf(config);
  const site = flags.site ?? (sites.length === 1 ? sites[0] : undefined);
  if (site === undefined)
    throw new UserError(`Say which site the machines are in, with --site: ${sites.join(', ')}.`);
  if (config.sources) requireKnown('site', [site], sites);

  const token = ingestTokenOf(config, site);
  if (!token && isGuarded(config))
    throw new UserError(
      `The gateway would refuse these heartbeats. Set \`tokens.ingest\` for site ${site}.`,
    );
  const settings = [
    shell`STALLWATCH_URL=${`${base.replace(/\/+$/, '')}/v1/heartbeats?site=${site}`}`,
    shell`STALLWATCH_TOKEN=${token ?? ''}`,
    ...(flags.ca ? ['STALLWATCH_CA=/etc/stallwatch/ca.pem'] : []),
  ];
  const files = [
    {
      path: '/etc/stallwatch/heartbeat.env',
      permissions: '0600',
      content: `${settings.join('\n')}\n`,
    },
    ...(flags.ca
      ? [
          {
            path: '/etc/stallwatch/ca.pem',
            permissions: '0644',
            content: await certificatesIn(flags.ca),
          },
        ]
      : []),
    {
      path: '/usr/local/bin/stallwatch-heartbeat',
      permissions: '0755',
      content: shipped('stallwatch-heartbeat'),
    },
    {
      path: '/etc/systemd/system/stallwatch-heartbeat.service',
      permissions: '0644',
      content: shipped('stallwatch-heartbeat.service'),
    },
  ];
  const commands = [
    'systemctl daemon-reload',
    'systemctl enable stallwatch-heartbeat.service',
    'systemctl restart --no-block stallwatch-heartbeat.service',
  ];
  // cloud-init reads YAML 1.1, in which an unquoted 0600 is a number.
  const yaml = (value: object): string => stringify(value, { version: '1.1', lineWidth: 0 });

  if (via === 'shell') print(installer(files, commands));
  else if (method.render) print(method.render({ files, commands }, yaml));
  else print(`#cloud-config\n${yaml({ write_files: files, runcmd: commands })}`);
  printNote(`Save this to a file, and use it with: ${method.usage}`);
}

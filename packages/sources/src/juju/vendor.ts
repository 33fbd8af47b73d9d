import { shell, type Vendor } from '@stallwatch/core';
import { refusals as byMaas } from '../maas/vendor.ts';
import { refusals as byOpenStack } from '../openstack/vendor.ts';

export const vendor: Vendor = {
  name: 'Juju',
  commands: {
    inspect: ({ ref, scope, record: { kind } }) => {
      if (kind === 'source') return 'juju show-controller && juju status -m controller';
      if (kind === 'model') return shell`juju status -m ${ref}`;
      return kind === 'unit' || kind === 'application'
        ? shell`juju status -m ${scope} ${ref} --relations`
        : shell`juju show-machine -m ${scope} ${ref}`;
    },
    history: ({ ref, scope, record: { kind } }) =>
      kind === 'model' ? undefined : shell`juju show-status-log -m ${scope} --type ${kind} ${ref}`,
    logs: ({ ref, scope, record: { kind } }) =>
      kind === 'model' || kind === 'source'
        ? shell`juju debug-log -m ${kind === 'model' ? ref : 'controller'} --level WARNING --limit 100`
        : shell`juju debug-log -m ${scope} --include ${ref} --limit 100`,
    retry: ({ ref, scope, record: { kind } }) => {
      if (kind === 'container') return undefined;
      return kind === 'unit'
        ? shell`juju resolved -m ${scope} ${ref}`
        : shell`juju retry-provisioning -m ${scope} ${ref}`;
    },
    remove: ({ ref, scope, record: { kind } }) => {
      if (kind === 'model') return shell`juju destroy-model ${ref} --force`;
      const noun = kind === 'container' ? 'machine' : kind;
      const remove = shell`juju remove-${noun} -m ${scope} ${ref} --force`;
      // Without this Juju releases the instance, which may by now be someone else's.
      return kind === 'machine' ? `${remove} --keep-instance` : remove;
    },
    restartAgent: ({ ref, scope, record }) => {
      const machine = record.kind === 'unit' ? '*' : ref.replaceAll('/', '-');
      return shell`juju ssh -m ${scope} ${ref} sudo systemctl restart ${`jujud-machine-${machine}`}`;
    },
    renewCredential: () => 'juju update-credential CLOUD NAME',
  },
  refusals: { ...byMaas, ...byOpenStack },
};

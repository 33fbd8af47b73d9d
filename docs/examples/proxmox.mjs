// Prints the nodes, guests and storage of a Proxmox VE cluster as the records of a custom source.
// Its arguments are the way to pvesh, as in: node proxmox.mjs ssh root@pve1 pvesh
import { execFileSync } from 'node:child_process';

const PHASES = {
  online: 'running',
  available: 'running',
  running: 'running',
  stopped: 'stopped',
  offline: 'lost',
};

function recordOf({ id, type, node, name, storage, status }) {
  // A word that is not in the table must never pass for a good one.
  const common = { id, status, phase: PHASES[status] ?? 'unknown' };
  if (type === 'node') return { ...common, kind: 'hypervisor', name: node };
  if (type === 'storage')
    return { ...common, kind: 'storage', name: `${storage} on ${node}`, host: node };
  if (type === 'qemu' || type === 'lxc')
    return { ...common, kind: 'vm', name, hostname: name, host: node };
  return [];
}

// If this fails, so does the script. Printing [] instead would say that everything has gone.
const [program = 'pvesh', ...args] = process.argv.slice(2);
const output = execFileSync(
  program,
  [...args, 'get', '/cluster/resources', '--output-format', 'json'],
  { maxBuffer: Infinity },
);
const resources = JSON.parse(output).filter(({ template }) => !template);
console.log(JSON.stringify(resources.flatMap(recordOf)));

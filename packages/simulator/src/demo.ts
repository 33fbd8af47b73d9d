import { SECOND } from '@stallwatch/core';
import { Http, pause } from '@stallwatch/runtime';
import { Fleet } from './fleet.ts';
import { churn, stageCluster, stageIncidents, type Agents } from './incidents.ts';
import { SimulatedIronic } from './ironic.ts';
import { SimulatedKubernetes } from './kubernetes.ts';

const after = (seconds: number): { after: string } => ({ after: `${seconds}s` });

/** Deadlines short enough to watch. */
export const DEMO_SETTINGS = {
  resolveAfter: '3s',
  heartbeats: { silentAfter: '5s' },
  rules: {
    'provider-failed': after(3),
    'provisioning-failed': after(3),
    'allocated-not-deployed': after(10),
    'removal-stalled': after(14),
    'provisioning-stalled': after(16),
    'deployment-stalled': after(14),
    'placement-blocked': after(4),
    'host-down': after(4),
    'agent-lost': after(6),
    'instance-missing': after(6),
    'workload-failed': after(8),
    'source-unreachable': after(10),
  },
};

export interface Gateway {
  url: string;
  site?: string;
  token?: string;
}

interface Stage {
  /** Where heartbeats go, once that is known. */
  gateway: () => Gateway | undefined;
  narrate: (text: string) => void;
}

export interface DemoFleet {
  sources: { type: string }[];
  play(stage: Stage, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

export async function startDemoFleet(): Promise<DemoFleet> {
  const fleet = await new Fleet().listen();
  const agents: Agents = new Map();
  const ironic = await new SimulatedIronic().listen();
  const kubernetes = await new SimulatedKubernetes().listen();
  const simulators = [...fleet.all, ironic, kubernetes];
  const { juju, openstack } = fleet;
  const cues = [
    ...stageIncidents(fleet, agents),
    ...stageCluster({ ironic, openstack, juju, kubernetes }),
  ];
  const http = new Http({ timeout: 5 * SECOND });
  return {
    sources: simulators.map((simulator) => ({ ...simulator.source(), interval: '1s' })),
    async play({ gateway, narrate }, signal) {
      for (let second = 0; await pause(SECOND, signal);) {
        const { url, site = 'default', token } = gateway() ?? {};
        if (!url) continue;
        second++;
        churn(fleet, second);
        for (const { says, act } of cues.filter((cue) => cue.second === second)) {
          if (says) narrate(says);
          act();
        }
        const body = JSON.stringify(
          [...agents].map(([hostname, checks]) => ({ hostname, checks })),
        );
        // An agent does not care whether its heartbeat arrives.
        void http
          .send(`${url}/v1/heartbeats?site=${site}`, {
            method: 'POST',
            headers: {
              'content-type': 'application/json',
              authorization: token && `Bearer ${token}`,
            },
            body,
          })
          .catch(() => undefined);
      }
    },
    async close() {
      await http.close();
      await Promise.all(simulators.map((simulator) => simulator.close()));
    },
  };
}

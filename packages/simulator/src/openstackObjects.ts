import type { Flavor } from './openstackCapacity.ts';

export interface Server {
  id: string;
  name: string;
  status: string;
  created: string;
  /** Unset until the row is first written again. */
  updated?: string;
  hostId: string;
  'OS-EXT-STS:task_state': string | null;
  'OS-EXT-AZ:availability_zone': string;
  'OS-EXT-SRV-ATTR:user_data': string;
  host_status?: string;
  tenant_id: string;
  /** Unset, it is the one that goes with the status. */
  'OS-EXT-STS:power_state'?: number;
  addresses: Record<string, { addr: string }[]>;
  tags: string[];
  flavor: Flavor;
  locked?: boolean;
  'OS-SRV-USG:launched_at'?: string;
  'os-extended-volumes:volumes_attached'?: { id: string }[];
  metadata: Record<string, string>;
  fault?: { code: number; created: string; message: string };
}

/** One of Nova's or Cinder's. */
export interface Service {
  id?: string;
  binary: string;
  host: string;
  status: string;
  state?: string;
  zone?: string;
  forced_down?: boolean;
  disabled_reason?: string;
}

export interface Agent {
  id: string;
  binary: string;
  host: string;
  admin_state_up: boolean;
  alive: boolean;
}

export interface Port {
  id: string;
  device_id: string;
  status: string;
  admin_state_up?: boolean;
  'binding:vif_type'?: string;
  'binding:host_id'?: string;
}

/** A step of an action. One that has not ended has neither `result` nor `finish_time`. */
export interface Step {
  event: string;
  host: string;
  result?: string;
  finish_time?: string;
}

export interface Login {
  auth: {
    identity: {
      password?: { user: { password: string } };
      application_credential?: { secret: string };
    };
    scope?: object;
  };
}

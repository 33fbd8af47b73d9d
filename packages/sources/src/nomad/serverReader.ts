import { tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { text } from '../wire.ts';
import type { Data } from './schema.ts';

const membersSchema = z.object({
  ServerRegion: text,
  Members: z.array(
    z.object({
      Name: z.string(),
      Status: z.string(),
      Tags: z.object({ region: text, expect: text }).nullish(),
    }),
  ),
});

const healthSchema = z.object({
  Servers: z.array(z.object({ Name: z.string(), Healthy: z.boolean() })),
});

/** Reads the servers of one region. Their gossip needs only `node` read, and autopilot's view `operator` read. */
export class ServerReader {
  /** Set once autopilot has refused the token, so that it is not asked at every poll. */
  isAutopilotForbidden = false;

  constructor(
    private readonly get: (path: string, signal: AbortSignal) => Promise<Reply>,
    private readonly region: string | undefined,
  ) {}

  /** Null if they cannot be read. */
  async read(signal: AbortSignal): Promise<Data['servers']> {
    const reply = await this.get('agent/members', signal).catch(() => undefined);
    const gossip = membersSchema.safeParse(tryParseJson(reply?.text ?? '')).data;
    if (!gossip) return null;
    // The gossip spans all federated regions.
    const region = this.region ?? gossip.ServerRegion;
    const members = gossip.Members.filter(({ Tags }) => Tags?.region === region);
    const unhealthy = members.length > 1 ? await this.#unhealthy(signal) : [];
    return members
      .map(({ Name, Status, Tags }) => ({
        Name,
        Status,
        expect: Number(Tags?.expect) || undefined,
        unhealthy: unhealthy.includes(Name) || undefined,
      }))
      .sort((a, b) => a.Name.localeCompare(b.Name));
  }

  async #unhealthy(signal: AbortSignal): Promise<string[]> {
    if (this.isAutopilotForbidden) return [];
    const reply = await this.get('operator/autopilot/health', signal).catch(() => undefined);
    this.isAutopilotForbidden = reply?.status === 403;
    // While a server is unhealthy the status is 429, with the usual body.
    const servers = healthSchema.safeParse(tryParseJson(reply?.text ?? '')).data?.Servers ?? [];
    return servers.filter(({ Healthy }) => !Healthy).map(({ Name }) => Name);
  }
}

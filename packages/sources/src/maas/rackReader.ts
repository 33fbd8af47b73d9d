import { MINUTE } from '@stallwatch/core';
import { faultOf, mapLimited, monotonic, withDeadline } from '@stallwatch/runtime';
import { z } from 'zod';
import { parseReply, type MaasApi } from './api.ts';
import { racksOf, rackState } from './racks.ts';
import { rackSchema, vlanSchema, type Data, type Rack, type Vlan } from './schema.ts';

/** A rack costs MAAS about as much as a machine does, and the death of a service makes no event. */
const EVERY_NTH_POLL = 3;
const CONCURRENCY = 2;
/** The machines' news must not wait long for the racks. */
const DEADLINE = MINUTE / 2;
/** Racks that cannot be read for this long are reported as an unread part of the source. */
const PATIENCE = 30 * MINUTE;

const FORBIDDEN =
  'The key may not read the rack controllers. An administrator’s would add alerts for a rack, or its DHCP, that is down.';

const fabricsSchema = z.array(z.object({ vlans: z.array(vlanSchema) }));

/** Reads the rack controllers now and then, and at each poll those that are in trouble. It never fails a poll. */
export class RackReader {
  /** By system id. A rack is `undefined` if its last read failed. */
  #racks = new Map<string, Rack | undefined>();
  /** Machines name their rack, and must not all change when it cannot be read. */
  readonly #names = new Map<string, string>();
  #vlans: Vlan[] | undefined;
  #polls = 0;
  #error: string | undefined;
  #allReadAt = monotonic();
  /** For `doctor`: why the key sees no racks. */
  unseen: string | undefined;

  constructor(private readonly api: MaasApi) {}

  get ids(): string[] {
    return [...this.#racks.keys()];
  }

  /** With the ids from before a restart, a first read that fails does not look as if the racks were deleted. */
  restore(ids: string[]): void {
    this.#racks = new Map(ids.map((id) => [id, undefined]));
  }

  async read(
    admin: boolean | undefined,
    signal: AbortSignal,
  ): Promise<Pick<Data, 'racks' | 'unreadRacks' | 'unreadRackNames' | 'racksError' | 'vlans'>> {
    const troubled = this.#known().flatMap((rack) =>
      rackState(rack).phase === 'running' ? [] : rack.system_id,
    );
    const isRound = this.#polls++ % EVERY_NTH_POLL === 0;
    await withDeadline({ host: 'MAAS', timeout: DEADLINE, hint: '', signal }, (inTime) =>
      isRound ? this.#readAll(admin, inTime) : this.#readEach(troubled, inTime),
    );

    const unreadRacks = this.ids.filter((id) => !this.#racks.get(id));
    if (unreadRacks.length === 0) this.#allReadAt = monotonic();
    const racksError = monotonic() - this.#allReadAt >= PATIENCE ? this.#error : undefined;
    const racks = this.#known();
    for (const { system_id: id, hostname } of racks) this.#names.set(id, hostname);
    const unreadRackNames = Object.fromEntries(
      [...this.#names].filter(([id]) => unreadRacks.includes(id)),
    );
    return { racks, unreadRacks, unreadRackNames, racksError, vlans: this.#vlans };
  }

  #known(): Rack[] {
    return [...this.#racks.values()].flatMap((rack) => rack ?? []);
  }

  async #readAll(admin: boolean | undefined, signal: AbortSignal): Promise<void> {
    const [fabrics, list] = await Promise.all([
      this.api.tryGet('fabrics/', signal),
      admin === false ? undefined : this.api.tryGet('rackcontrollers/', signal),
    ]);
    const vlans = fabricsSchema.safeParse(fabrics).data?.flatMap((fabric) => fabric.vlans);
    this.#vlans = vlans?.filter((one) => one.dhcp_on || one.external_dhcp) ?? this.#vlans;

    const listed = z.array(rackSchema).safeParse(list).data ?? [];
    // MAAS lists racks only to an administrator, but lets anybody read one whose id a VLAN gives away.
    const others = new Set([...this.ids, ...(this.#vlans ?? []).flatMap(racksOf)]);
    for (const rack of listed) {
      this.#racks.set(rack.system_id, rack);
      others.delete(rack.system_id);
    }
    await this.#readEach([...others], signal);
  }

  async #readEach(ids: string[], signal: AbortSignal): Promise<void> {
    await mapLimited(ids, CONCURRENCY, async (id) => {
      try {
        const reply = await this.api.send(`rackcontrollers/${encodeURIComponent(id)}/`, signal);
        if (reply.status === 404) return void this.#racks.delete(id);
        // A key that never had the right must not raise an alert for that.
        if (reply.status === 403 && !this.#racks.has(id)) return void (this.unseen = FORBIDDEN);
        const rack = rackSchema.safeParse(parseReply(reply)).data;
        if (rack) this.#racks.set(id, rack);
        else this.#lose(id, 'MAAS did not answer with a rack controller');
      } catch (error) {
        this.#lose(id, faultOf(error).error);
      }
    });
  }

  #lose(id: string, error: string): void {
    this.#error = error;
    this.#racks.set(id, undefined);
  }
}

import type { Member } from '../core/cluster.ts';
import { DEATH_PROOF_MS, SECOND_MS } from '../core/limits.ts';
import { silenceOf } from '../core/rules/replacement.ts';
import { put } from '../state/codec.ts';
import { SILENCES } from '../state/keys.ts';
import type { Context } from './context.ts';
import type { Observation } from './observe/look.ts';
import { staysSilent } from './observe/watch.ts';

/** A record of silence is kept up this often at most, however often it is asked about. */
const NOTE_INTERVAL_MS = 10 * SECOND_MS;

/**
 * How much longer a silent member must stay so. Longer silences than one request can witness are
 * noted in etcd, so that every replica counts from the same moment.
 */
export async function silenceLeftMs(
  cluster: Observation,
  member: Member,
  neededMs: number,
  mayWrite: boolean,
): Promise<number> {
  if (neededMs <= DEATH_PROOF_MS) return 0;
  const silence = silenceOf(cluster, member, neededMs);
  const noted = cluster.ledger.silences.find(({ memberId }) => memberId === member.id);
  const isCurrent =
    noted?.since === silence.since && silence.lastProbedAt - noted.lastProbedAt < NOTE_INTERVAL_MS;
  if (mayWrite && !isCurrent) {
    const key = SILENCES + member.id;
    await cluster.session.commit({ expect: [cluster.guard(key)], writes: [put(key, silence)] });
  }
  return Math.max(0, silence.since + neededMs - cluster.observedAt);
}

/** Proves members dead. A proof holds for a moment, since the decision under the turn must be quick. */
export class DeathWatch {
  readonly #context: Context;
  /** By member ID, when it was last seen to have been silent for long enough. */
  readonly #provedAt = new Map<string, number>();

  constructor(context: Context) {
    this.#context = context;
  }

  async isDead(cluster: Observation, member: Member): Promise<boolean> {
    if (member.alive) return false;
    const provedAt = this.#provedAt.get(member.id) ?? -Infinity;
    // Past that, this process was held up, and the member may have been back in between.
    if (cluster.observedAt - provedAt <= DEATH_PROOF_MS) return true;
    const isDead = await staysSilent(this.#context, cluster, member);
    if (isDead) this.#provedAt.set(member.id, cluster.observedAt + DEATH_PROOF_MS);
    return isDead;
  }
}

/** When more than one cluster answers: which to follow, and what the others are. */

import { majorityOf, type RevivedMember } from '../core/cluster.ts';
import { Refusal } from '../core/findings.ts';
import type { ClusterKind } from '../core/names.ts';
import {
  clusterToFollow,
  descendsFrom,
  hasReplaced,
  lineageOf,
  type Lineage,
} from '../core/rules/lineage.ts';
import { decodeSound } from '../store/codec.ts';
import type { EtcdAccess } from '../store/endpoints.ts';
import { EtcdFault, isUnclear, orFault, type Entry, type Query } from '../store/etcd.ts';
import { LEDGER, RECOVERY_KEY } from '../store/keys.ts';
import type { ProbeResult, Prober } from './prober.ts';
import { answersOf } from './source.ts';

const clusterIdsOf = (answers: readonly ProbeResult[]): string[] => [
  ...new Set(answers.map(({ status }) => status.clusterId)),
];

const revivedMember = ({ url, status, members }: ProbeResult): RevivedMember => ({
  url,
  clusterId: status.clusterId,
  memberName: members?.find(({ id }) => id === status.memberId)?.name ?? null,
});

/** One observation's view of the clusters that answered its probes. */
export class Clusters {
  readonly #prober: Prober;
  readonly #access: EtcdAccess;
  readonly #kind: ClusterKind;
  readonly #lineages = new Map<string, Promise<Lineage>>();
  readonly #unread = new Set<string>();

  constructor(prober: Prober, access: EtcdAccess, kind: ClusterKind) {
    this.#prober = prober;
    this.#access = access;
    this.#kind = kind;
  }

  /**
   * The one that this replica follows, or else the one at its first endpoint that answers, unless a
   * recovery has replaced that. It reads nothing unless a cluster answers that it knows nothing of.
   */
  async toFollow(): Promise<string | null> {
    const { clusterId, members, lineage } = this.#access.endpoints;
    const answers = answersOf(this.#prober);
    const atSeeds = this.#prober.seeds
      .flatMap(({ urls }) => urls)
      .flatMap((seed) => answers.filter(({ url }) => url === seed));
    const ids = clusterIdsOf(answers);
    const preferred = [...ids.filter((id) => id === clusterId), ...clusterIdsOf(atSeeds)];
    const expected = clusterId ?? preferred[0];
    const isUnchanged =
      ids.includes(expected ?? '') &&
      ids.every((id) => id === expected || this.#isReplacedBy(expected, id));
    if (ids.length === 0 || isUnchanged) return preferred[0] ?? null;

    const known =
      clusterId === null ? null : { id: clusterId, memberIds: members.map((m) => m.id) };
    const followed = lineage?.id === clusterId ? lineage : known;
    const lineages = await Promise.all(ids.map((id) => this.#lineage(id)));
    return clusterToFollow(lineages, preferred, followed);
  }

  /**
   * `revived` answer for a cluster that `own` has replaced. `rivals` answer for any other, at a
   * configured endpoint or as the cluster that `own` was copied from. The rest are foreign members.
   */
  async besides(observed: Lineage): Promise<{ revived: RevivedMember[]; rivals: ProbeResult[] }> {
    const foreign = answersOf(this.#prober).filter(
      ({ status }) => status.clusterId !== observed.id,
    );
    const known = foreign.filter(({ status }) => this.#isReplacedBy(observed.id, status.clusterId));
    const others = foreign.filter((other) => !known.includes(other));
    // Without quorum the observation has not read the record of a recovery.
    const own =
      observed.hasMajority || others.length === 0 ? observed : await this.#lineage(observed.id);
    const revived = known.map(revivedMember);
    const rivals: ProbeResult[] = [];
    const isRestored = own.recoveredAt !== null || own.isUnrecordedRestore;
    for (const other of others) {
      const lineage = isRestored ? await this.#lineage(other.status.clusterId) : null;
      if (lineage && hasReplaced(own, lineage)) revived.push(revivedMember(other));
      else if (this.#prober.isSeed(other.url) || (lineage && descendsFrom(own, lineage)))
        rivals.push(other);
    }
    return { revived, rivals };
  }

  /** Whether that cluster fell silent while its records were read. It then seems never to have been recovered. */
  isUnread(id: string): boolean {
    return this.#unread.has(id);
  }

  #isReplacedBy(ownId: string | undefined, id: string): boolean {
    const { lineage } = this.#access.endpoints;
    return lineage !== null && lineage.id === ownId && lineage.ancestorIds.includes(id);
  }

  #lineage(id: string): Promise<Lineage> {
    const lineage = this.#lineages.get(id) ?? this.#readLineage(id);
    this.#lineages.set(id, lineage);
    return lineage;
  }

  async #readLineage(id: string): Promise<Lineage> {
    const answers = answersOf(this.#prober)
      .filter(({ status }) => status.clusterId === id)
      .sort((a, b) => b.status.appliedIndex - a.status.appliedIndex);
    const members = answers.find((answer) => answer.members)?.members ?? [];
    const voters = members.filter(({ isLearner }) => !isLearner);
    const alive = voters.filter((voter) => answers.some((a) => a.status.memberId === voter.id));
    const hasMajority =
      answers.some(({ ledger }) => ledger) || alive.length >= majorityOf(voters.length);
    const [ledger = [], recovery = []] = await Promise.all(
      [{ key: LEDGER, prefix: true }, { key: RECOVERY_KEY }].map((q) => this.#read(answers, q)),
    );
    const sketch = { id, kind: this.#kind, members };
    try {
      const admissions = decodeSound('admission', ledger);
      const records = { admissions, recovery: decodeSound('recovery', recovery)[0] ?? null };
      return lineageOf({ ...sketch, records }, hasMajority);
    } catch (error) {
      // A damaged record in a cluster that is not followed must not hide the one that is.
      if (!(error instanceof Refusal)) throw error;
      return lineageOf({ ...sketch, records: { admissions: [], recovery: null } }, hasMajority);
    }
  }

  /** From a member's own copy, since an old cluster often has no quorum. */
  async #read([answer]: readonly ProbeResult[], query: Query): Promise<Entry[]> {
    if (!answer) return [];
    const { etcd, timeoutMs } = this.#access;
    const copy = await orFault(etcd.range(answer.url, { ...query, serializable: true }, timeoutMs));
    if (!(copy instanceof EtcdFault)) return copy.entries;
    if (isUnclear(copy) || copy.kind === 'refused') this.#unread.add(answer.status.clusterId);
    return [];
  }
}

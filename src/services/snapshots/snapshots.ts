import { refOf } from '../../core/cluster.ts';
import {
  nullIfRefused,
  Refusal,
  type Cause,
  type Finding,
  type MemberRef,
} from '../../core/findings.ts';
import type { Grant } from '../../core/grants.ts';
import { MAX_SNAPSHOT_STREAMS, SNAPSHOT_SILENCE_MS } from '../../core/limits.ts';
import { planSnapshotSaved } from '../../core/plans/snapshot.ts';
import {
  gaveNoSnapshot,
  NO_SOURCE,
  snapshotSources,
  snapshotWarnings,
  TOO_MANY_STREAMS,
} from '../../core/rules/snapshots.ts';
import { EtcdFault, orFault, type SnapshotReader, type SnapshotStream } from '../../store/etcd.ts';
import type { Components } from '../components.ts';

export interface OpenSnapshot extends SnapshotStream {
  clusterId: string;
  member: MemberRef;
  warnings: Finding[];
}

/** Gives the time that it recorded. */
export async function recordSnapshot(components: Components, grant: Grant): Promise<number> {
  const { result } = await components.executor.record({
    grant,
    plan: (observation) => planSnapshotSaved(observation, grant),
  });
  components.snapshotSavedAt.forget();
  return result;
}

/** The snapshots that one replica is sending. */
export class Snapshots {
  readonly #components: Components;
  readonly #etcd: SnapshotReader;
  #streams = 0;

  constructor(components: Components, etcd: SnapshotReader) {
    this.#components = components;
    this.#etcd = etcd;
  }

  /**
   * The caller must abort `signal` when its answer has ended, however it ended. With `recordAs`,
   * the snapshot counts as saved once it has been read to its end.
   */
  async open(signal: AbortSignal, recordAs: Grant | null): Promise<OpenSnapshot> {
    if (this.#streams >= MAX_SNAPSHOT_STREAMS) throw new Refusal(TOO_MANY_STREAMS);
    if (!signal.aborted) {
      this.#streams++;
      signal.addEventListener('abort', () => this.#streams--);
    }

    // After a fresh probe, every healthy voter has each write from before this request.
    const cluster = await this.#components.observer.fresh();
    const causes: Cause[] = [];
    for (const source of snapshotSources(cluster)) {
      const stream = await orFault(
        this.#etcd.snapshot(source.answeredAt, SNAPSHOT_SILENCE_MS, signal),
      );
      if (stream instanceof EtcdFault) {
        causes.push(gaveNoSnapshot(source, stream.message));
        continue;
      }
      return {
        clusterId: cluster.id,
        member: refOf(source),
        warnings: snapshotWarnings(cluster, source),
        sizeBytes: stream.sizeBytes,
        pieces: recordAs && cluster.hasQuorum ? this.#recording(stream, recordAs) : stream.pieces,
      };
    }
    throw causes.length > 0 ? new Refusal(...causes) : new Refusal(NO_SOURCE);
  }

  /** Records before the last piece, because a caller that has all of them may hang up at once. */
  async *#recording(
    { sizeBytes, pieces }: SnapshotStream,
    grant: Grant,
  ): AsyncIterable<Uint8Array> {
    let sent = 0;
    for await (const piece of pieces) {
      sent += piece.length;
      if (sent === sizeBytes) {
        // A cluster that takes no writes needs its snapshot all the more.
        await recordSnapshot(this.#components, grant).catch(nullIfRefused);
      }
      yield piece;
    }
  }
}

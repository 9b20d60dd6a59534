import type { Executor } from '../change/executor.ts';
import type { LongPoll } from '../change/long-poll.ts';
import type { ClientRecord } from '../core/client-record.ts';
import type { NodeReportRecord } from '../core/node-report.ts';
import type { Policy } from '../core/policy.ts';
import type { RolloutRecord } from '../core/rollout.ts';
import type { NodeDirectory } from '../observe/node-directory.ts';
import type { Observer } from '../observe/observer.ts';
import type { TokenStoreDependencies } from '../observe/token-store.ts';
import type { Endpoints } from '../store/endpoints.ts';
import type { Etcd } from '../store/etcd.ts';
import type { EventLog, RecordedEvent } from '../store/events.ts';
import type { SerialStore } from '../store/serials.ts';
import type { SharedRead } from '../store/shared-read.ts';
import type { Clock, RandomHex } from '../store/system.ts';
import type { CertificateIssuer } from './certificates/issuer.ts';
import type { RevocationList } from './certificates/revocations.ts';
import type { SyncRecords } from './sync/records.ts';
import type { TokenCodec } from './tokens/token-codec.ts';

/** The parts of one replica. Every use case takes them as its first argument. */
export interface Components extends TokenStoreDependencies {
  policy: Policy;
  etcd: Etcd;
  endpoints: Endpoints;
  clock: Clock;
  randomHex: RandomHex;
  issuer: CertificateIssuer;
  signer: Pick<TokenCodec, 'sign'>;
  events: EventLog;
  serials: SerialStore;
  revocations: RevocationList;
  observer: Observer;
  executor: Executor;
  longPoll: LongPoll;
  /** Null without --kubeconfig. */
  nodes: NodeDirectory | null;
  /** Whether this replica reaches a cluster with quorum. */
  readiness: SharedRead<boolean>;
  /** The events, newest first. */
  history: SharedRead<RecordedEvent[]>;
  /** The applications that have a certificate, by name. */
  clients: SharedRead<ClientRecord[]>;
  /** The latest rollout, for requests that only read. */
  rollout: SharedRead<RolloutRecord | null>;
  /** What each node's `sync` last said. */
  nodeReports: SharedRead<NodeReportRecord[]>;
  syncRecords: SharedRead<SyncRecords>;
  /** When a snapshot was last saved, if that is known. */
  snapshotSavedAt: SharedRead<number | null>;
}

import { Executor } from '../change/executor.ts';
import { Journal } from '../change/journal.ts';
import { Lock } from '../change/lock.ts';
import { LongPoll } from '../change/long-poll.ts';
import type { Policy } from '../core/policy.ts';
import type { CaExpiry } from '../core/rules/warnings.ts';
import type { Kubernetes } from '../observe/kubernetes.ts';
import { NodeDirectory } from '../observe/node-directory.ts';
import { Observer } from '../observe/observer.ts';
import type { CertificateIssuer } from '../services/certificates/issuer.ts';
import { RevocationList } from '../services/certificates/revocations.ts';
import type { Components } from '../services/components.ts';
import { reachesQuorum } from '../services/members/readiness.ts';
import { readSyncRecords } from '../services/sync/records.ts';
import { Authenticator } from '../services/tokens/authenticator.ts';
import type { ClusterTokens, TokenCodec } from '../services/tokens/token-codec.ts';
import { Tokens } from '../services/tokens/tokens.ts';
import { Endpoints } from '../store/endpoints.ts';
import type { Etcd } from '../store/etcd.ts';
import { EventLog } from '../store/events.ts';
import { Reader } from '../store/reader.ts';
import {
  readClients,
  readNodeReports,
  readRollout,
  readSnapshotSavedAt,
} from '../store/report-records.ts';
import { SerialStore } from '../store/serials.ts';
import { SharedRead } from '../store/shared-read.ts';
import type { Clock, Log, RandomHex } from '../store/system.ts';
import { TokenRecords } from '../store/token-records.ts';

/** Everything that touches the outside. The simulation hands in its own. */
export interface Adapters {
  etcd: Etcd;
  clock: Clock;
  randomHex: RandomHex;
  log: Log;
  issuer: CertificateIssuer;
  codec: TokenCodec;
  clusterTokens: ClusterTokens | null;
  pin: string | null;
  kubernetes?: Kubernetes | null;
}

function needsKeys(): never {
  throw new TypeError("This command must not need the gate's keys.");
}

/** For a command that only reads the cluster, and so signs and verifies nothing. */
export const withoutKeys = (
  authorities: readonly CaExpiry[],
): Pick<Adapters, 'issuer' | 'codec' | 'clusterTokens' | 'pin'> => ({
  issuer: {
    authorities,
    readCsr: needsKeys,
    issue: needsKeys,
    issueClient: needsKeys,
    trust: needsKeys,
  },
  codec: { sign: needsKeys, verify: needsKeys },
  clusterTokens: null,
  pin: null,
});

export interface Services {
  components: Components;
  authenticator: Authenticator;
  tokens: Tokens;
}

/** Builds the parts of one replica. */
export function createServices(policy: Policy, adapters: Adapters): Services {
  const { etcd, clock, randomHex, log, issuer, codec, kubernetes } = adapters;
  const { probeTimeoutMs } = policy;
  const access = { etcd, clock, endpoints: new Endpoints(etcd, policy), timeoutMs: probeTimeoutMs };
  const observer = new Observer(access, policy.kind);
  const reader = new Reader(access, () => observer.fresh());
  const events = new EventLog(reader, randomHex, log);
  const nodes = kubernetes ? new NodeDirectory(kubernetes, clock) : null;
  const tokenRecords = new TokenRecords(reader);
  const retiredBefore = (): number => codec.retiredBefore?.() ?? 0;
  const shared = { policy, etcd, clock, events, observer, nodes, tokenRecords, retiredBefore };

  const longPoll = new LongPoll(clock);
  const journal = new Journal(etcd, events, clock);
  const executor = new Executor(
    { ...shared, journal, lock: new Lock(etcd, clock, policy) },
    longPoll,
  );

  const maxReadMs = 2 * probeTimeoutMs;
  const history = new SharedRead(clock, maxReadMs, () => events.newestFirst());
  const clients = new SharedRead(clock, maxReadMs, () => readClients(reader));
  const readiness = new SharedRead(clock, maxReadMs, () => reachesQuorum(reader, access));
  const rollout = new SharedRead(clock, maxReadMs, () => readRollout(reader));
  const syncRecords = new SharedRead(clock, maxReadMs, () =>
    readSyncRecords(reader, probeTimeoutMs),
  );
  const serials = new SerialStore(etcd, clock);
  const revocations = new RevocationList(access, reader, observer, serials);
  events.onEvent(({ type }) => {
    revocations.forget();
    history.forget();
    clients.forget();
    rollout.forget();
    syncRecords.forget();
    observer.forget();
    // An admission cannot unblock a waiting request, so it wakes none.
    if (type !== 'admitted') longPoll.wakeAll();
  });

  const authenticator = new Authenticator({ ...adapters, reader, probeTimeoutMs });
  return {
    components: {
      ...shared,
      endpoints: access.endpoints,
      randomHex,
      issuer,
      signer: codec,
      serials,
      revocations,
      executor,
      longPoll,
      readiness,
      history,
      clients,
      rollout,
      syncRecords,
      nodeReports: new SharedRead(clock, maxReadMs, () => readNodeReports(reader)),
      snapshotSavedAt: new SharedRead(clock, maxReadMs, () => readSnapshotSavedAt(reader)),
    },
    authenticator,
    tokens: new Tokens({ ...adapters, reader, tokenRecords, events, executor, authenticator }),
  };
}

import type { Policy } from '../core/policy.ts';
import type { Endpoints } from '../state/endpoints.ts';
import type { EventLog } from '../state/events.ts';
import type { Clock, Etcd, RandomHex } from '../state/ports.ts';
import type { Store } from '../state/store.ts';
import type { Changes } from './change/changes.ts';
import type { NodeDirectory } from './node-directory.ts';
import type { Observer } from './observe/observer.ts';
import type { CertificateIssuer, PromotionSigner } from './ports.ts';
import type { WaitingRoom } from './waiting-room.ts';

/** What one replica's use cases work with. */
export interface Context {
  policy: Policy;
  etcd: Etcd;
  clock: Clock;
  randomHex: RandomHex;
  issuer: CertificateIssuer;
  signer: PromotionSigner;
  endpoints: Endpoints;
  store: Store;
  events: EventLog;
  observer: Observer;
  changes: Changes;
  waitingRoom: WaitingRoom;
  /** Null without --kubeconfig. */
  nodes: NodeDirectory | null;
}

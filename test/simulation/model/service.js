// What one running etcd process does with each call that reaches it.
import { EtcdFault } from '../../../src/store/etcd.ts';
import * as reconfiguration from './reconfiguration.js';

/** The call waits inside the member, and goes on if the member gets in touch with a quorum. */
export const BLOCKED = Symbol('blocked');

const ownRecord = (cluster, server) =>
  cluster.viewOf(server).members.find(({ id }) => id === server.memberId);

function refuseIfLearner(cluster, server) {
  if (ownRecord(cluster, server)?.isLearner) {
    throw new EtcdFault('not-for-learner', 'rpc not supported for learner');
  }
}

function leaderKnownTo(cluster, server) {
  if (cluster.isInTouch(server)) return cluster.leaderId;
  return cluster.now < cluster.formerLeader.until ? cluster.formerLeader.id : null;
}

const withQuorum = (serve) => (cluster, server, first, second) => {
  refuseIfLearner(cluster, server);
  if (!cluster.isInTouch(server)) return BLOCKED;
  const answer = serve(cluster, server, first, second);
  // A member answers only once it has applied the change.
  cluster.viewOf(server, true);
  return answer;
};

function read(cluster, { keys }, query) {
  const found = (query.revision ? cluster.log.keysAt(query.revision) : keys)
    .find(query)
    .filter(({ key }) => key > (query.after ?? ''));
  const entries = query.only === 'count' ? [] : found.slice(0, query.limit);
  return {
    clusterId: cluster.id,
    revision: keys.revision,
    count: found.length,
    entries: entries.map(({ key, value, revision, leaseId }) => ({
      key,
      value: query.only === 'keys' ? '' : value,
      revision,
      ...(leaseId && { leaseId }),
    })),
  };
}

const readCurrent = withQuorum((cluster, _server, query) =>
  read(cluster, cluster.log.latest, query),
);

export const SERVICE = {
  status(cluster, server) {
    const appliedIndex = cluster.appliedIndexOf(server);
    const isCurrent = cluster.isInTouch(server) && !server.transfer;
    return {
      clusterId: cluster.id,
      memberId: server.memberId,
      leaderId: leaderKnownTo(cluster, server),
      isLearner: ownRecord(cluster, server)?.isLearner ?? false,
      version: cluster.version,
      dbSizeBytes: 20_480,
      commitIndex: isCurrent ? cluster.log.latest.index : appliedIndex,
      appliedIndex,
      alarms: [],
    };
  },

  listMembers(cluster, server) {
    refuseIfLearner(cluster, server);
    return cluster.viewOf(server).members;
  },

  probePeer: (cluster, server) => ({
    clusterId: cluster.id,
    certificateExpiresAt: null,
    members: cluster.viewOf(server).members,
  }),

  receivedBytes(cluster, server) {
    if (!cluster.hasMetrics) throw new EtcdFault('unavailable', 'it serves no metrics');
    return cluster.receivedBy(server);
  },

  metrics(cluster) {
    if (!cluster.hasMetrics) throw new EtcdFault('unavailable', 'it serves no metrics');
    return { quotaBytes: 2 * 1024 ** 3, syncs: { count: 0, overHalfSecond: 0, overSecond: 0 } };
  },

  /** No member's data is ever wrong here, so a revision can stand for its hash. */
  hashKeys(cluster, server, asked) {
    const revision = asked || cluster.viewOf(server).keys.revision;
    return { hash: revision, revision, compactRevision: -1 };
  },

  range: (cluster, server, query) =>
    query.serializable
      ? read(cluster, cluster.viewOf(server), query)
      : readCurrent(cluster, server, query),

  transact: withQuorum((cluster, _server, transaction) => cluster.log.transact(transaction)),
  grantLease: withQuorum((cluster, _server, ttlMs) => cluster.grantLease(ttlMs)),
  revokeLease: withQuorum((cluster, _server, leaseId) => cluster.log.revokeLease(leaseId)),

  addLearner: withQuorum(reconfiguration.addLearner),
  promote: withQuorum(reconfiguration.promote),
  remove: withQuorum(reconfiguration.remove),
  movePeer: withQuorum(reconfiguration.movePeer),
  moveLeader: withQuorum(reconfiguration.moveLeader),
};

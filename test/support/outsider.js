// etcd as seen by a tool that does not ask the gate.
// `tls` is always `{caFile, certFile, keyFile}`, from `issue` or `tlsOfNode`.
import { noop } from 'cockatiel';
import { Etcd3 } from 'etcd3';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ETCD } from './etcd.js';
import { run } from './processes.js';
import { until } from './until.js';

const CALL_TIMEOUT_MS = 2000;

export const tlsOfNode = (nodeDir) => ({
  caFile: join(nodeDir, 'tls', 'server-ca.crt'),
  certFile: join(nodeDir, 'tls', 'client.crt'),
  keyFile: join(nodeDir, 'tls', 'node.key'),
});

/** Runs the real etcdctl. Gives `{code, stdout, stderr}`. */
export const etcdctl = (endpoints, tls, args) =>
  run(ETCD.etcdctl, args, {
    env: {
      ETCDCTL_ENDPOINTS: [endpoints].flat().join(','),
      ETCDCTL_CACERT: tls.caFile,
      ETCDCTL_CERT: tls.certFile,
      ETCDCTL_KEY: tls.keyFile,
    },
  });

/** Call options for etcd3, which has no deadline of its own. */
export const within = (timeoutMs = CALL_TIMEOUT_MS) => ({ deadline: Date.now() + timeoutMs });

export const hexId = (decimal) => BigInt(decimal).toString(16);
export const decimalId = (hex) => BigInt(`0x${hex}`).toString();

/** A client of one member that never retries. IDs are hex; `raw` is the etcd3 client itself. */
export function connect(endpoint, tls) {
  const raw = new Etcd3({
    hosts: endpoint,
    credentials: {
      rootCertificate: readFileSync(tls.caFile),
      certChain: readFileSync(tls.certFile),
      privateKey: readFileSync(tls.keyFile),
    },
    faultHandling: { global: noop, host: () => noop },
    grpcOptions: {
      'grpc.enable_http_proxy': 0,
      // Every member's certificate has this name, and an IP here makes Node print a warning.
      'grpc.ssl_target_name_override': 'localhost',
      'grpc.use_local_subchannel_pool': 1,
      'grpc.initial_reconnect_backoff_ms': 50,
      'grpc.max_reconnect_backoff_ms': 100,
    },
  });
  const range = (request) => raw.kv.range(request, within());
  const client = {
    raw,
    close: () => raw.close(),
    status: () => raw.maintenance.status(within()),
    put: (key, value, timeoutMs) =>
      raw.kv.put({ key: Buffer.from(key), value: Buffer.from(value) }, within(timeoutMs)),
    get: async (key) => (await range({ key: Buffer.from(key) })).kvs[0]?.value.toString(),
    revision: async () => Number((await range({ key: Buffer.from('any') })).header.revision),

    /** Every key and value under a prefix, as a Map. */
    async getAll(prefix) {
      const key = Buffer.from(prefix);
      const { kvs } = await range({ key, range_end: Buffer.concat([key, Buffer.of(0xff)]) });
      return new Map(kvs.map((kv) => [kv.key.toString(), kv.value.toString()]));
    },

    /** The current list, which takes quorum; or with `stale`, whatever this member holds. */
    async members({ stale = false } = {}) {
      if (!stale) await client.revision();
      const { members } = await raw.cluster.memberList({}, within());
      return members.map((member) => ({
        id: hexId(member.ID),
        name: member.name,
        isLearner: member.isLearner,
        peerUrls: member.peerURLs,
        clientUrls: member.clientURLs,
      }));
    },

    async addMember(peerUrl, { isLearner = true } = {}) {
      const { member } = await raw.cluster.memberAdd({ peerURLs: [peerUrl], isLearner }, within());
      return hexId(member.ID);
    },
    promoteMember: (id) => raw.cluster.memberPromote({ ID: decimalId(id) }, within()),
    removeMember: (id) => raw.cluster.memberRemove({ ID: decimalId(id) }, within()),
    moveLeader: (id) => raw.maintenance.moveLeader({ targetID: decimalId(id) }, within()),

    /** Waits until this member serves a linearizable read. */
    ready: () => until(client.revision, { what: `${endpoint} to have quorum` }),
  };
  return client;
}

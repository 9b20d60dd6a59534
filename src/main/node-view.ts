/** The gate's report on the cluster, made on a member with its own certificates. It only reads. */

import { createEtcd } from '../adapters/etcd/index.ts';
import { randomHex, systemClock } from '../adapters/system.ts';
import { belongsToKubeadm } from '../config/folder/kubeadm-signs.ts';
import type { MemberList } from '../contract/members.ts';
import { certificatesIn, chainOf } from '../core/certificates.ts';
import type { ClusterKind } from '../core/names.ts';
import { DEFAULT_POLICY, type Policy } from '../core/policy.ts';
import type { CaExpiry } from '../core/rules/warnings.ts';
import { createLogger } from '../http/log.ts';
import { presentCluster } from '../http/presenters.ts';
import type { MemberAccess } from '../node/member-access.ts';
import { memberNameOf } from '../node/node-record.ts';
import { examine, reportCluster } from '../services/members/report.ts';
import { createServices, withoutKeys } from './services.ts';

/** A folder of the first release does not say, but the member's name and its CA do. */
function kindOf({ record, client }: MemberAccess): ClusterKind {
  if (record.kind) return record.kind;
  const authorities = certificatesIn(client.ca);
  if (authorities.some(({ subject }) => subject.startsWith('CN=joingate-'))) return 'joingate';
  if (memberNameOf(record) !== record.node.name) return 'k3s';
  return authorities.some((ca) => belongsToKubeadm('', ca)) ? 'kubeadm' : 'standalone';
}

const policyOf = (access: MemberAccess): Policy => ({
  ...DEFAULT_POLICY,
  kind: kindOf(access),
  endpoints: access.endpoints,
  // The gate's limit is not known here, and a guess could call the cluster full.
  maxVoters: Infinity,
  peerCommonName: access.record.listeners?.peerCommonName ?? null,
  tuning: access.record.etcdConfig,
});

/** A CA's file may hold others too, so only the chain of the node's own certificate counts. */
function expiryOf(name: string, { cert, ca }: MemberAccess['client']): CaExpiry {
  const chain = certificatesIn(cert)
    .slice(0, 1)
    .flatMap((leaf) => chainOf(leaf, certificatesIn(ca)).slice(1));
  return { name, expiresAt: Math.min(...chain.map(({ validTo }) => Date.parse(validTo))) };
}

export async function viewFromNode(access: MemberAccess, isThorough: boolean): Promise<MemberList> {
  const etcd = createEtcd({
    client: () => Promise.resolve(access.client),
    peerProbe: () => Promise.resolve(access.peer),
  });
  const authorities = [
    expiryOf('tls/server-ca.crt', access.client),
    expiryOf('tls/peer-ca.crt', access.peer),
  ];
  const { components } = createServices(policyOf(access), {
    etcd: {
      ...etcd,
      // This node's user needs no root role, and the gate's is not known here.
      switches: async (...args) => ({ ...(await etcd.switches(...args)), userWithoutRoot: null }),
    },
    clock: systemClock,
    randomHex,
    log: createLogger('error', process.stderr),
    ...withoutKeys(authorities),
  });
  try {
    const examining = examine(components, isThorough ? 'everything' : 'symptoms');
    const list = presentCluster(await reportCluster(components, examining, { hasFolder: false }));
    // That finding is about the gate's settings, and these endpoints were only guesses.
    return { ...list, findings: list.findings.filter(({ code }) => code !== 'ENDPOINTS_STALE') };
  } finally {
    etcd.close();
  }
}

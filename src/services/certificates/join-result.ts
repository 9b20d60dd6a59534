/** What an admitted node gets: certificates, etcd's configuration and its promotion token. */

import type { EtcdConfig } from '../../core/etcd-config.ts';
import type { MemberRef } from '../../core/findings.ts';
import type { JoinLimits } from '../../core/grants.ts';
import { certificateSans } from '../../core/joiner.ts';
import { listenersOf, type Listeners } from '../../core/listeners.ts';
import { memberConfig } from '../../core/member-config.ts';
import type { ClusterKind } from '../../core/names.ts';
import type { Observation } from '../../core/observation.ts';
import type { AdmittedMember } from '../../core/ownership.ts';
import type { AdmissionRecord } from '../../core/records.ts';
import type { IssuedCertificate } from '../../core/revocation/records.ts';
import { warningsForNode, type Warning } from '../../core/rules/warnings.ts';
import { minorsOf, type Minor } from '../../core/versions.ts';
import type { Components } from '../components.ts';
import type { Credentials, Issued, NodeKey, Serials } from './issuer.ts';
import { issueRecorded } from './serials.ts';

export interface JoinResult extends AdmittedMember {
  clusterId: string;
  kind: ClusterKind;
  etcdConfig: EtcdConfig;
  listeners: Listeners;
  credentials: Credentials;
  revoked?: IssuedCertificate[];
  promotionToken: string;
  warnings: Warning[];
  replaced?: readonly MemberRef[];
}

export async function issueCredentials(
  { issuer, signer, randomHex }: Components,
  admission: Pick<AdmissionRecord, 'id' | 'nodeName' | 'address' | 'sans'>,
  key: NodeKey,
  { name, cidr }: JoinLimits,
  sign = (sans: readonly string[]): Promise<Issued> => issuer.issue(key, sans),
): Promise<Pick<JoinResult, 'credentials' | 'promotionToken'>> {
  const sans = certificateSans({ ...admission, name: admission.nodeName });
  const { credentials, expiresAt } = await sign(sans);
  const promotionToken = signer.sign({
    id: randomHex(16),
    role: 'promotion',
    admissionId: admission.id,
    keyId: key.id,
    expiresAt,
    name,
    cidr,
  });
  return { credentials, promotionToken };
}

export async function issueJoinResult(
  components: Components,
  cluster: Observation,
  { admission, member }: AdmittedMember,
  key: NodeKey,
  limits: JoinLimits,
  /** What a joiner says of its etcd, which has not started yet. */
  statedVersion: Minor | null = null,
  serials?: Serials,
): Promise<JoinResult> {
  const { policy } = components;
  const version = statedVersion ?? minorsOf([member])[0] ?? minorsOf(cluster.members)[0];
  const others = cluster.members.filter(({ id }) => id !== member.id);
  const [issued, revoked] = await Promise.all([
    issueCredentials(components, admission, key, limits, (sans) =>
      issueRecorded(components, cluster, admission, key, sans, serials),
    ),
    components.revocations.asOf(cluster),
  ]);
  return {
    admission,
    member,
    clusterId: cluster.id,
    kind: policy.kind,
    ...issued,
    revoked,
    etcdConfig: memberConfig(admission, others, 'existing', policy.tuning, version),
    listeners: listenersOf(policy),
    warnings: warningsForNode(cluster, components.issuer.authorities, member.id),
  };
}

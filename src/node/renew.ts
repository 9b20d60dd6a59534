import type { KeyObject } from 'node:crypto';
import { GateRefusal, isRefusal } from '../client/errors.ts';
import { GateClient } from '../client/gate-client.ts';
import type { Admission, Credentials } from '../contract/join.ts';
import { certificatesIn } from '../core/certificates.ts';
import { Refusal } from '../core/findings.ts';
import { requireFreeMetricsPort } from './config-checks.ts';
import { Failure } from './failure.ts';
import { refuseIfLeft } from './left.ts';
import type { Connection } from './gate-link.ts';
import type { LocalGate } from './local-gate.ts';
import type { NodeFolder } from './node-folder.ts';
import { recordOf, sansOf, type MemberRecord, type NodeIdentity } from './node-record.ts';
import type { Voter } from './promotion.ts';
import { retry } from './retry.ts';
import { usesRevocationList } from './revocation/config.ts';
import { installRevocations } from './revocation/install.ts';
import type { Task } from './task.ts';

export interface Renewal {
  folder: NodeFolder;
  record: MemberRecord;
  /** What the node is to be afterwards. A new address moves it. */
  node: NodeIdentity;
  /** Takes only the certificates, and none of the gate's settings for etcd. */
  keepsSettings?: boolean;
}

export function requireMember(folder: NodeFolder): MemberRecord {
  const record = folder.readRecord();
  refuseIfLeft(record);
  if (record?.state === 'admitted' || record?.state === 'promoted') return record;
  throw new Failure('local', `${folder.dir} is not the folder of a member.`, {
    remedy: 'Check --node-dir. A node gets its first certificates from join or found.',
  });
}

export function csrOf({ folder }: Renewal): Promise<string> {
  const key = folder.readKey();
  if (key !== null) return folder.csrFor(key);
  throw new Failure('local', `${folder.keyPath} is missing.`, {
    remedy: 'Restore it from a backup, or join as a new node with --reset --replace.',
  });
}

/**
 * A renewal never changes the CN that a member requires: after a restart, it would reject every
 * peer that has not renewed yet. A gate of an earlier release says nothing, and changes nothing.
 */
function listenersAfter(
  record: MemberRecord,
  admission: Admission,
): Pick<MemberRecord, 'listeners'> {
  const { peerCommonName } = record.listeners ?? {};
  return { listeners: { ...(admission.listeners ?? record.listeners), peerCommonName } };
}

/** etcd reads the new files at its next handshake, so it needs no restart. */
export async function renewThrough(
  { client, contact }: Connection,
  renewal: Renewal,
  task: Task,
): Promise<Voter> {
  const { folder, record, node } = renewal;
  const request = {
    csr: await csrOf(renewal),
    sans: sansOf(node),
    ...(node.address !== record.node.address && { address: node.address }),
  };
  const admission = await retry(task, ({ signal }) =>
    client.renew(record.id, request, { signal }),
  ).catch((error: unknown) => {
    if (!isRefusal(error, 'UNAUTHENTICATED')) throw error;
    throw new Refusal({
      code: 'UNAUTHENTICATED',
      message: `${error.message} This node's own token expires with its certificates, or when its secret is retired.`,
      remedy: "Renew with a copy of the gate's folder as --dir, which needs no token.",
    });
  });
  const settings = renewal.keepsSettings
    ? { etcdConfig: record.etcdConfig, listeners: record.listeners }
    : listenersAfter(record, admission);
  const renewed = { ...recordOf(admission, node, contact), ...settings };
  try {
    await requireFreeMetricsPort(renewed, folder.readConfig() ?? '');
    const changes = folder.save(renewed, admission.credentials);
    if (usesRevocationList(folder)) await installRevocations(folder, admission.revoked);
    return { record: renewed, warnings: admission.warnings, changes };
  } catch (error) {
    if (error instanceof Failure && 'address' in request) {
      error.notes.push(`The cluster expects this member at ${node.address} already.`);
    }
    throw error;
  }
}

/** Certificates from another cluster's gate would cut a working member off. */
function refuseOtherCa(folder: NodeFolder, { peerCa }: Credentials): void {
  const keysIn = (pem: string | null): KeyObject[] =>
    certificatesIn(pem ?? '').map((ca) => ca.publicKey);
  const [trusted, offered] = [keysIn(folder.readCredential('peerCa')), keysIn(peerCa)];
  if (trusted.length === 0 || trusted.some((old) => offered.some((key) => key.equals(old)))) return;
  throw new Failure('refused', `This gate's CA is not the one that ${folder.dir} trusts.`, {
    remedy: "Give the folder of this cluster's own gate as --dir.",
  });
}

/** Throws if the cluster says that the member is gone. False if the cluster could not tell. */
async function confirmMember(
  gate: LocalGate,
  asNode: GateClient,
  { id, memberId }: MemberRecord,
  { signal }: Task,
): Promise<boolean> {
  try {
    await asNode.joinStatus(id, { signal });
    return true;
  } catch (error) {
    if (!(error instanceof GateRefusal) || isRefusal(error, 'NODE_REMOVED')) throw error;
    if (!isRefusal(error, 'JOIN_GONE')) return false;
    // A member whose admission was deleted is still a member, and has only this way to renew.
    const { members } = await asNode.withToken(gate.operatorToken()).members({ signal });
    if (members.some((member) => member.id === memberId)) return true;
    throw error;
  }
}

/**
 * With the CA at hand, a renewal needs no gate, no quorum and no valid token.
 * A move needs the cluster. So does `online`, which then runs in place of the renewal.
 */
export async function renewLocally(
  gate: LocalGate,
  renewal: Renewal,
  task: Task,
  online?: typeof renewThrough,
): Promise<Voter> {
  const { folder, record, node } = renewal;
  const { credentials, promotion } = await gate.reissue({
    admissionId: record.id,
    name: node.name,
    address: node.address,
    sans: sansOf(node),
    csr: await csrOf(renewal),
    promotionToken: record.promotion.token,
  });
  refuseOtherCa(folder, credentials);
  const client = new GateClient(gate.transport, promotion.token);
  if (online || node.address !== record.node.address) {
    return (online ?? renewThrough)({ client, contact: record.gate }, renewal, task);
  }
  if (!(await confirmMember(gate, client, record, task))) {
    task.reporter.note('The cluster could not confirm that this node is still a member.');
  }
  const renewed = { ...record, node, promotion };
  return { record: renewed, warnings: [], changes: folder.save(renewed, credentials) };
}

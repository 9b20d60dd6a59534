/** What to do about a member, in the tools of the cluster's kind. */

import { isDependable, quorumOf, type Cluster, type Member } from './cluster.ts';
import { RANCHER } from './distributions.ts';
import { printable, shellWord } from './input.ts';
import { isRancher, type ClusterKind } from './names.ts';

const runsKubernetes = (kind: ClusterKind): boolean => isRancher(kind) || kind === 'kubeadm';

/** What an operator starts or restarts to run a member's etcd. */
export const serviceOf = (kind: ClusterKind): string =>
  isRancher(kind) ? RANCHER[kind].unit : 'etcd';

export const hostOf = (member: Member): string =>
  printable(member.nodeName ?? member.hosts[0] ?? member.id);

export const removeCommand = (member: { id: string }): string =>
  `joingate members remove ${member.id}`;

/** Follows a clause such as "If cedar is gone for good, ". */
export function removalSteps(member: Member, kind: ClusterKind): string {
  const remove = `run: ${removeCommand(member)}`;
  // Kubernetes must forget the node too, and k3s removes the member itself when it does.
  if (!runsKubernetes(kind) || member.nodeName === null) return remove;
  const deleteNode = `kubectl delete node ${shellWord(member.nodeName)}`;
  return `delete its Node (${deleteNode}) and then, if the member remains, ${remove}`;
}

const stopCostsQuorum = (member: Member, cluster: Cluster): boolean =>
  member.role === 'voter' && isDependable(member) && quorumOf(cluster).faultTolerance === 0;

/** How to take out a member that still runs. */
export function retire(member: Member, cluster: Cluster): string {
  const { kind } = cluster;
  const force = `run: ${removeCommand(member)} --force`;
  const mustRun = stopCostsQuorum(member, cluster);
  if (!isRancher(kind)) {
    return mustRun
      ? `Stopping it first would cost the quorum. To remove it while it runs, ${force}`
      : `Stop its etcd first or, to remove it while it runs, ${force}`;
  }
  const stop = `stop and disable ${serviceOf(kind)} on ${hostOf(member)} (${RANCHER[kind].stopCommand}), or it joins again at its next start`;
  return mustRun
    ? `Stopping it first would cost the quorum. Right after the removal, ${stop}. To remove it, ${force}`
    : `First ${stop}. Then ${removalSteps(member, kind)}`;
}

export const NO_REMOVAL = 'Without a quorum, no member can be removed.';

export function restartOrRemove(member: Member, { kind, hasQuorum }: Cluster): string {
  if (member.failure?.kind === 'misadvertised') {
    return `On ${hostOf(member)}, set etcd's advertise-client-urls to the address at which others reach it, and restart etcd.`;
  }
  if (member.failure?.kind === 'tls') {
    const renew = isRancher(kind)
      ? `Restart ${serviceOf(kind)} on ${hostOf(member)}, which renews its certificates. If a CA was rotated, restart the gate too.`
      : `Renew the certificates on ${hostOf(member)}.`;
    // Something answers there, so a removal must be forced.
    const remove = `If that host now runs another cluster's etcd, run: ${removeCommand(member)} --force`;
    return `${renew} ${hasQuorum ? remove : NO_REMOVAL}`;
  }
  const fix = `Start ${serviceOf(kind)} on ${hostOf(member)}, or fix its network.`;
  return `${fix} ${hasQuorum ? `If it is gone for good, ${removalSteps(member, kind)}` : NO_REMOVAL}`;
}

/** The remedy when a member has the name or address that a joiner wants. */
export function makeRoom(member: Member, cluster: Cluster, otherwise: string): string {
  const { kind } = cluster;
  const host = hostOf(member);
  if (member.alive && isRancher(kind)) {
    return `${otherwise} Or ${host} may be meant to leave. ${retire(member, cluster)}`;
  }
  if (member.alive) {
    return `${otherwise} If ${host} is meant to leave, run: ${removeCommand(member)} --force`;
  }
  const replace = runsKubernetes(kind) ? '' : 'join with --replace, or ';
  return `If ${host} is gone for good, ${replace}${removalSteps(member, kind)}`;
}

/** `defrag --cluster` fails if any member is down or is a learner, so it then names the others. */
export function reclaimCommand({ members, revision }: Cluster): string {
  const urls = members.flatMap(({ role, answeredAt }) => (role === 'voter' && answeredAt) || []);
  const defrag =
    urls.length === members.length
      ? 'etcdctl defrag --cluster'
      : `ETCDCTL_ENDPOINTS=${shellWord(urls.join())} etcdctl defrag`;
  return `etcdctl compact ${revision} --physical; ${defrag}`;
}

/** Who has not finished the last phase of a rotation, so that the next one would lock them out. */

import { label, refOf, sentence } from '../cluster.ts';
import type { MemberRef } from '../findings.ts';
import { printable } from '../input.ts';
import { hostOf, removeCommand } from '../remedies.ts';
import {
  phaseAfter,
  rotateCommand,
  type Handshake,
  type MemberHandshakes,
  type Phase,
  type RotationEvidence,
} from '../rotation.ts';
import type { Warning } from './warnings.ts';

export interface Holdout {
  name: string;
  /** Absent for a client. */
  member?: MemberRef;
  message: string;
  remedy: string;
}

const ROLLOUT = 'joingate rollout --wait';

function memberHoldout(phase: Phase, { member, client, peer }: MemberHandshakes): Holdout[] {
  const host = hostOf(member);
  const holdout = (problem: string, remedy: string): Holdout[] => [
    {
      name: host,
      member: refOf(member),
      message: sentence(`${label(member)} ${problem}.`),
      remedy,
    },
  ];
  function portsWhere(isWrong: (seen: Handshake | null) => boolean): string | null {
    if (isWrong(client)) return isWrong(peer) ? 'both ports' : 'its client port';
    return isWrong(peer) ? 'its peer port' : null;
  }
  const restart = `etcd reads its CAs only as it starts. With "joingate sync" running on ${host}, run: ${ROLLOUT}`;

  if (phase === 'retire') {
    // The client port may be set to ask for no certificate, so only the peer port shows this.
    if (peer) return peer.isAccepted ? holdout('still trusts the old CAs', restart) : [];
  } else {
    const distrusting = portsWhere((seen) => seen?.isAccepted === false);
    if (distrusting) return holdout(`does not trust the new CA on ${distrusting}`, restart);
  }
  const silent = portsWhere((seen) => seen === null);
  if (silent) {
    return holdout(
      `could not be checked: no handshake was completed on ${silent}`,
      `Start etcd on ${host}, or fix its network. If it is gone for good, run: ${removeCommand(member)}`,
    );
  }
  const outdated = phase === 'sign' && portsWhere((seen) => seen?.isServed === false);
  if (!outdated) return [];
  return holdout(
    `still serves a certificate from the old CA on ${outdated}`,
    `On ${host}, with JOINGATE_NODE_DIR set to its node folder, run: joingate sync`,
  );
}

/** A client must trust the new CA before the members serve from it, and be signed by it before they drop the old. */
function clientHoldouts({ phase, caId, clients }: RotationEvidence): Holdout[] {
  if (phase === 'retire') return [];
  const [isBehind, problem] =
    phase === 'trust'
      ? [(caIds: string[]) => !caIds.includes(caId), 'has not been given the new CA']
      : [(caIds: string[]) => caIds[0] !== caId, 'still has a certificate from the old CA'];
  return clients
    .filter(({ caIds }) => isBehind(caIds))
    .map(({ name }) => ({
      name: printable(name),
      message: `The client ${printable(name)} ${problem}.`,
      remedy:
        'On its host, use joingate client renew with its folder as --out, and then restart the application.',
    }));
}

export const holdoutsOf = (evidence: RotationEvidence): Holdout[] => [
  ...evidence.members.flatMap((seen) => memberHoldout(evidence.phase, seen)),
  ...clientHoldouts(evidence),
];

/** After `retire`, a member that has not restarted is RESTART_PENDING instead. */
export const unfinishedRotation = (last: Phase | null): Warning[] =>
  last === null || last === 'retire'
    ? []
    : [
        {
          code: 'CA_ROTATION_UNFINISHED',
          message: `A rotation of etcd's CAs is under way, so the old ones are still trusted. Its last phase was "${last}".`,
          remedy: `The next phase names anyone who is not ready. With JOINGATE_DIR set to the gate's folder, run: ${rotateCommand(phaseAfter(last))}`,
        },
      ];

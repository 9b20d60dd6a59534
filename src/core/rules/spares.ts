/** A spare is a node that joins with `replaceDead`. It waits until there is room, or a voter is dead. */

import type { Member } from '../cluster.ts';
import type { RefusalCode } from '../codes.ts';
import type { Cause } from '../findings.ts';
import type { AccessGrant } from '../grants.ts';
import { forbidden } from './claims.ts';

/** A token for one name may replace only that name, and a spare replaces whoever is dead. */
export function spareIsAllowed({ allowReplace, name }: AccessGrant): Cause[] {
  if (allowReplace && name === null) return [];
  return [
    forbidden(
      allowReplace
        ? `This token may replace only ${name ?? ''}, and a spare replaces any dead voter.`
        : 'This token does not allow replacing a member.',
      'For one that a spare can use, run: joingate token create --allow-replace',
      'replaceDead',
    ),
  ];
}

/** These end any other join. A spare waits through them, so that it is still there once the cluster is fixed. */
const WAITED_OUT: readonly RefusalCode[] = [
  'CLUSTER_SPLIT',
  'RECORD_DAMAGED',
  'QUORUM_AT_RISK',
  'PEER_UNUSABLE',
  'DATABASE_TOO_LARGE',
];

/**
 * Makes a cause retryable for a spare, unless it is about the node or its token.
 * `holders` are the members that have the spare's name or address.
 */
export function causeForSpare(cause: Cause, holders: readonly Member[]): Cause {
  if (cause.code === 'MEMBER_ALIVE' && !holders.some(({ id }) => id === cause.member?.id)) {
    const remedy = 'Only a dead voter is replaced. Check that the gate reaches both its ports.';
    return { ...cause, retryable: true, remedy };
  }
  if (cause.code === 'CLUSTER_FULL') {
    const remedy = 'This node is a spare. It joins when a voter leaves, or is dead.';
    return { ...cause, retryable: true, remedy };
  }
  return WAITED_OUT.includes(cause.code) ? { ...cause, retryable: true } : cause;
}

/** Whether these causes are only a spare's wait beside a healthy cluster. */
export const isIdleSpare = (causes: readonly Cause[]): boolean =>
  causes.every(({ code, retryable }) => code === 'CLUSTER_FULL' && retryable);

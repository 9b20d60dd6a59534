/** Each failed join leaves three certificates on the cluster's revocation list, so a loop must end. */

import { Failure } from './failure.ts';
import type { MemberRecord } from './node-record.ts';

const MAX_FAILED_JOINS = 20;

/** How many admissions this node has had without getting its vote. Throws at the limit. */
export function countFailedJoins(earlier: MemberRecord | null): number {
  // A former voter has not failed: its record is `withdrawn` only since it left the old cluster.
  if (!earlier || earlier.clusterId === earlier.former?.clusterId) return 0;
  const count = (earlier.failedJoins ?? 0) + 1;
  if (count < MAX_FAILED_JOINS) return count;
  const message = `This node was admitted ${count} times and never got its vote, so it asks no more.`;
  throw new Failure('refused', message, {
    remedy: "Find the cause in the earlier output, or in etcd's log. Then join with --reset.",
  });
}

/** A node that has run `joingate leave` stays out, even while no gate is there to tell it so. */

import { label } from '../core/cluster.ts';
import { Refusal } from '../core/findings.ts';
import { memberNameOf, type MemberRecord, type NodeRecord } from './node-record.ts';

export const hasLeft = (record: NodeRecord | null): record is MemberRecord & { leftAt: string } =>
  record !== null && 'leftAt' in record;

export function refuseIfLeft(record: NodeRecord | null): void {
  if (!hasLeft(record)) return;
  const member = { id: record.memberId, name: memberNameOf(record) };
  throw new Refusal({
    code: 'NODE_REMOVED',
    member,
    message: `This node was ${label(member)}, and left the cluster at ${record.leftAt}.`,
    remedy: 'If it should be a member again, join with --reset. That sets its old data aside.',
  });
}

/** What a voter asks the gate once it has started its etcd. The gate may be down, or have no cluster. */

import type { GateRefusal } from '../client/errors.ts';
import type { Finding } from '../contract/common.ts';
import type { JoinStatus } from '../contract/join.ts';
import type { Refusal } from '../core/findings.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { GateLink } from './gate-link.ts';
import type { MemberRecord } from './node-record.ts';
import { isGone } from './promotion.ts';
import { retry } from './retry.ts';
import { endingWith, limitedTo, SILENT, taskFor, type Task } from './task.ts';

const ASK_MS = 2 * SECOND_MS;
/**
 * For a gate that is there. It takes a probe timeout to answer, or two after a recovery, because an
 * etcd that has started without quorum accepts its probes and answers none.
 */
const ANSWER_MS = 15 * SECOND_MS;

/** The member's status, or the refusal that says it is gone. Null if neither comes in time. */
export async function askAtBoot(
  gate: GateLink,
  record: MemberRecord,
  task: Task,
): Promise<JoinStatus | GateRefusal | Refusal | null> {
  const client = (await gate.asMember(record).catch(() => null))?.client;
  if (!client) return null;
  const asking = taskFor(ASK_MS, SILENT).signal;
  const ended = new AbortController();
  let isThere = false;
  void client.answers({ signal: asking }).then((answers) => (isThere = answers));
  asking.addEventListener('abort', () => isThere || ended.abort());
  return retry(
    endingWith(limitedTo(task, ANSWER_MS, SILENT), ended.signal),
    (options) => client.joinStatus(record.id, { signal: options.signal, timeoutMs: ANSWER_MS }),
    { only: () => !asking.aborted },
  ).catch((error: unknown) => (isGone(error) ? error : null));
}

/** A restore that named this node but left its data, or one that the gate has not taken up. */
export const knownAsAnother = (record: MemberRecord, memberId: string): Finding => ({
  code: 'CLUSTER_SPLIT',
  message: `This node's data is that of member ${record.memberId}, but in the cluster that the gate follows it is member ${memberId}.`,
  remedy:
    'Restore the same snapshot on every member that the restore names, and stop etcd on the others. To see both clusters, run: joingate doctor',
});

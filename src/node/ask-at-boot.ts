/** What a voter asks the gate once it has started its etcd. The gate may be down, or have no cluster. */

import { GateUnreachable, type GateRefusal } from '../client/errors.ts';
import type { GateClient } from '../client/gate-client.ts';
import type { Finding } from '../contract/common.ts';
import type { JoinStatus } from '../contract/join.ts';
import type { Refusal } from '../core/findings.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { GateLink } from './gate-link.ts';
import type { MemberRecord } from './node-record.ts';
import { isGone } from './promotion.ts';
import { retry } from './retry.ts';
import { endingWith, limitedTo, SILENT, taskFor, type Task } from './task.ts';

/** For a gate that refuses connections, and may be starting. */
const ASK_MS = 2 * SECOND_MS;
/** For a gate that does not refuse them. A host that is busy booting may need seconds to connect. */
const CONNECT_MS = 6 * SECOND_MS;
/**
 * For a gate that is there. It takes a probe timeout to answer, or two after a recovery, because an
 * etcd that has started without quorum accepts its probes and answers none.
 */
const ANSWER_MS = 15 * SECOND_MS;

/** Only a quick failure is final: after a slow one, the host may have taken a replica for silent. */
async function gateIsThere(client: GateClient): Promise<boolean> {
  const { signal } = taskFor(CONNECT_MS, SILENT);
  for (;;) {
    const startedAt = performance.now();
    if (await client.answers({ signal })) return true;
    if (signal.aborted || performance.now() - startedAt < SECOND_MS) return false;
  }
}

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
  const isThere = gateIsThere(client);
  asking.addEventListener('abort', () => void isThere.then((is) => is || ended.abort()));
  return retry(
    endingWith(limitedTo(task, ANSWER_MS, SILENT), ended.signal),
    (options) => client.joinStatus(record.id, { signal: options.signal, timeoutMs: ANSWER_MS }),
    { only: (error) => !asking.aborted || error instanceof GateUnreachable },
  ).catch((error: unknown) => (isGone(error) ? error : null));
}

/** A restore that named this node but left its data, or one that the gate has not taken up. */
export const knownAsAnother = (record: MemberRecord, memberId: string): Finding => ({
  code: 'CLUSTER_SPLIT',
  message: `This node's data is that of member ${record.memberId}, but in the cluster that the gate follows it is member ${memberId}.`,
  remedy:
    'Restore the same snapshot on every member that the restore names, and stop etcd on the others. To see both clusters, run: joingate doctor',
});

/** Two hosts that run `found` at once each start a cluster, and only one of them may stay. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Admission } from '../contract/join.ts';
import { hostAndPort } from '../core/addresses.ts';
import { Refusal } from '../core/findings.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { EtcdProcess } from './etcd-process.ts';
import { addressesOf } from './host.ts';
import type { LocalGate } from './local-gate.ts';
import type { NodeFolder } from './node-folder.ts';
import { isClientEndpointOf, type NodeIdentity } from './node-record.ts';
import { acceptsConnections, askPeerPort } from './ports.ts';
import { retry } from './retry.ts';
import { SILENT, taskFor, type Task } from './task.ts';

/** How long the other founder gets to stop. One that has finished founding never will. */
const RIVAL_WAIT_MS = 10 * SECOND_MS;
const PROBE_TIMEOUT_MS = 2 * SECOND_MS;
const POLL_MS = 200;
const JOIN_INSTEAD = 'To make this node a member of the other cluster, use joingate join.';

export interface FoundingHost {
  folder: NodeFolder;
  node: NodeIdentity;
  etcd: EtcdProcess;
  gate: LocalGate;
}

/** The gate sees two clusters, or one in which this node is no member. */
const showsRival = (error: unknown): error is Refusal =>
  error instanceof Refusal &&
  error.findings.some(
    ({ code, field }) =>
      code === 'CLUSTER_SPLIT' || (code === 'INVALID_REQUEST' && field === 'address'),
  );

/** Both founders see the same order, so only one of them waits for the other to stop. */
async function isListedFirst({ gate, node }: FoundingHost): Promise<boolean> {
  for (const endpoint of gate.endpoints) {
    const port = hostAndPort(endpoint)?.port ?? 0;
    for (const host of (await addressesOf(endpoint)).sort()) {
      if (isClientEndpointOf(node, host, port)) return true;
      if (await acceptsConnections({ host, port }, PROBE_TIMEOUT_MS)) return false;
    }
  }
  return false;
}

/** An interrupted `found` may be run again after others have joined, and they count on this node. */
async function hasGrown({ folder, node }: FoundingHost): Promise<boolean> {
  const { signal } = taskFor(PROBE_TIMEOUT_MS, SILENT);
  const members = (await askPeerPort(folder, node, '/members', signal)) ?? '';
  return [...members.matchAll(/"peerURLs"/g)].length > 1;
}

async function giveWay(founder: FoundingHost, { reporter }: Task): Promise<void> {
  // The files go first, so that neither a service manager nor a reboot can start etcd again.
  const aside = founder.folder.reset();
  const hasStopped = await founder.etcd.stopEverywhere();
  reporter.note(
    `Another host has founded the cluster too. Moved this node's files to ${String(aside)}.`,
    hasStopped ? 'Stopped its etcd.' : 'Its etcd still runs, as a second cluster. Stop it now.',
  );
}

/** Repeats `record` until it succeeds. If another founder wins, it undoes this one, and throws. */
export async function recordUnlessBeaten(
  founder: FoundingHost,
  record: () => Promise<Admission>,
  task: Task,
): Promise<Admission> {
  let rivalSeenAt: number | undefined;
  for (;;) {
    try {
      // Until etcd's first election is over, refusals are expected. A timeout shows the last one.
      return await retry({ ...task, reporter: SILENT }, record, {
        only: (error) => !showsRival(error),
      });
    } catch (error) {
      const isRival = showsRival(error);
      if (!isRival && rivalSeenAt === undefined) throw error;
      rivalSeenAt ??= performance.now();
      const mayWait = isRival && performance.now() - rivalSeenAt < RIVAL_WAIT_MS;
      if (!mayWait || !(await isListedFirst(founder))) {
        if (await hasGrown(founder)) throw error;
        await giveWay(founder, task);
        throw isRival
          ? new Refusal(...error.findings.map((cause) => ({ ...cause, remedy: JOIN_INSTEAD })))
          : error;
      }
    }
    await sleep(POLL_MS);
  }
}

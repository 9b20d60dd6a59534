/**
 * Whether a member's etcd has really started. `systemctl start` returns 0 for one that crashes, and
 * etcd opens its ports before it reads its data, so neither the command nor an open port proves it.
 */

import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { httpsUrl } from '../core/addresses.ts';
import { shellWord } from '../core/input.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { EtcdProcess } from './etcd-process.ts';
import { Failure } from './failure.ts';
import { askPeerPort, peerSocket } from './ports.ts';
import { endingWith, limitedTo, type Task } from './task.ts';

const POLL_MS = 20;
/** How long etcd must stay after its first answer. It then applies its log and meets its peers. */
const SETTLE_MS = 500;
/** Short, since etcd 3.7 closes a connection that stays idle, which would look like an exit. */
const CHECK_MS = 2 * SECOND_MS;
/** An etcd that keeps its port for so many checks without answering is taken to be loading its data. */
const MAX_LOADING_CHECKS = 4;
/** How long etcd has to open its port: after the start command has ended, and while it still runs. */
const LISTEN_MS = { returned: 10 * SECOND_MS, running: 60 * SECOND_MS };
/** The first exit may be that of an old etcd, which the start command has restarted. */
const MAX_EXITS = 2;

type EtcdState = 'absent' | 'exited' | 'loading' | 'running';

/** Keeps one connection to the peer port, which the kernel closes if that process ends. */
async function watchOnce({ folder, listener }: EtcdProcess, task: Task): Promise<EtcdState> {
  const socket = connect(peerSocket(listener)).resume();
  const closed = new AbortController();
  socket.on('error', () => null).once('close', () => closed.abort());
  const { signal } = endingWith(limitedTo(task, CHECK_MS), closed.signal);
  try {
    await once(socket, 'connect', { signal });
    // Even if etcd rejects our certificate, the rejection shows that it runs.
    await askPeerPort(folder, listener, '/version', signal);
    const isSettled = await sleep(SETTLE_MS, true, { signal }).catch(() => false);
    if (closed.signal.aborted) return 'exited';
    return isSettled ? 'running' : 'loading';
  } catch {
    return 'absent';
  } finally {
    socket.destroy();
  }
}

function notRunning({ folder, listener, journal }: EtcdProcess, exits: number): Failure {
  const url = httpsUrl(listener.listenAddress, listener.peerPort);
  const what = exits > 0 ? 'etcd starts, and then exits' : `etcd does not listen on ${url}`;
  // The notes of the failure name the journal, where the start command shows which unit it is.
  const where = journal
    ? ''
    : ` It is in ${folder.logPath}, or under systemd in the journal: journalctl -u joingate-etcd.`;
  return new Failure('local', `${what}. This node is still a member.`, {
    remedy: `Read etcd's log.${where} Then check ${shellWord(folder.configPath)}.`,
  });
}

/** Throws unless etcd stays up. It needs no quorum for that, and need not have loaded its data. */
export async function confirmStart(etcd: EtcdProcess, task: Task): Promise<void> {
  if (etcd.status === 'not-started') return;
  const watch = endingWith(task, etcd.failed);
  const startedAt = performance.now();
  let commandSeenAt = startedAt;
  let exits = 0;
  let loadingChecks = 0;
  while (!watch.signal.aborted && exits < MAX_EXITS) {
    if (etcd.status === 'started' && !etcd.hasReturned) commandSeenAt = performance.now();
    const giveUpAt = Math.min(commandSeenAt + LISTEN_MS.returned, startedAt + LISTEN_MS.running);
    if (loadingChecks === 0 && performance.now() > giveUpAt) break;
    const state = await watchOnce(etcd, watch);
    if (etcd.failed.aborted) break;
    if (state === 'running') return;
    loadingChecks = state === 'loading' ? loadingChecks + 1 : 0;
    if (loadingChecks === MAX_LOADING_CHECKS || (loadingChecks > 0 && task.signal.aborted)) {
      task.reporter.note('etcd listens, and may still be loading its data.');
      return;
    }
    if (state === 'exited') exits++;
    if (loadingChecks === 0) await sleep(POLL_MS);
  }
  const reason: unknown = watch.signal.reason;
  const isCause = reason instanceof Failure && reason.kind !== 'timeout';
  const failure = isCause ? reason : notRunning(etcd, exits);
  failure.notes.push(...etcd.logTail());
  throw failure;
}

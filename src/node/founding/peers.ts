/** What a founder learns from the others' peer ports, which answer before there is a quorum. */

import { setTimeout as sleep } from 'node:timers/promises';
import { majorityOf } from '../../core/cluster.ts';
import { refuseIfAny } from '../../core/findings.ts';
import { founderPeerUrl, type Founder } from '../../core/founding.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { foundersAwaited } from '../../core/rules/founding.ts';
import type { NodeFolder } from '../node-folder.ts';
import type { NodeIdentity } from '../node-record.ts';
import { acceptsConnections, askEtcd, peerSocket } from '../ports.ts';
import { endingWith, limitedTo, type Task } from '../task.ts';

const POLL_MS = 20;
/** How long a founder waits for each one that should start before it. */
const HEAD_START_MS = 500;

export interface Peers {
  folder: NodeFolder;
  node: NodeIdentity;
  founders: readonly Founder[];
}

/** Tries plain TCP first: callers poll this, and a failed attempt at TLS costs far more. */
export const etcdAnswers = async (
  folder: NodeFolder,
  at: Parameters<typeof askEtcd>[1],
  signal: AbortSignal,
): Promise<boolean> =>
  (await acceptsConnections({ host: at.host, port: at.port }, HEAD_START_MS)) &&
  (await askEtcd(folder, at, '/version', signal)) !== null;

function answers(
  { folder, node }: Peers,
  { address }: Founder,
  signal: AbortSignal,
): Promise<boolean> {
  const at = address === node.address ? peerSocket(node) : { host: address, port: node.peerPort };
  return etcdAnswers(folder, { ...at, certificate: 'peerCert' }, signal);
}

/**
 * A new etcd opens its peer port, and answers there only after it has asked its peers, in the order
 * of their URLs. Two that start at once thus wait a second for each other. So a founder lets one
 * that comes before it in that order start first, if that is on its way.
 */
export async function awaitEarlierFounder(peers: Peers, task: Task): Promise<void> {
  const { node, founders } = peers;
  const earlier = founders.filter((one) => founderPeerUrl(one) < founderPeerUrl(node));
  if (earlier.length === 0) return;
  const done = new AbortController();
  const { signal } = limitedTo(endingWith(task, done.signal), earlier.length * HEAD_START_MS);
  await Promise.all(
    earlier.map(async (one) => {
      while (!signal.aborted && !(await answers(peers, one, signal))) await sleep(POLL_MS);
      done.abort();
    }),
  );
}

/** Throws a retryable refusal, which names the founders that are awaited, unless a majority runs. */
export async function requireMajority(peers: Peers, task: Task): Promise<void> {
  const { founders } = peers;
  const { signal } = limitedTo(task, SECOND_MS);
  const isUp = await Promise.all(founders.map((one) => answers(peers, one, signal)));
  task.signal.throwIfAborted();
  const started = founders.filter((_, index) => isUp[index]);
  const awaited = founders.filter((_, index) => !isUp[index]);
  const isEnough = started.length >= majorityOf(founders.length);
  refuseIfAny(isEnough ? [] : [foundersAwaited(started, awaited)]);
}

/** `join` with a founding token, or on the folder of a founder that has not finished. */

import { isRefusal } from '../../client/errors.ts';
import { Refusal } from '../../core/findings.ts';
import { hasLostItsData } from '../../core/rules/founding.ts';
import { refuseForeignData } from '../etcd-data.ts';
import { isFounderRecord, type FounderRecord, type NodeRecord } from '../node-record.ts';
import { noteKeptName, type JoinOptions } from '../options.ts';
import { ownEtcdRuns } from '../ports.ts';
import type { Voter } from '../promotion.ts';
import { refuseUnfinishedRecovery } from '../recovery/progress.ts';
import type { Task } from '../task.ts';
import { prepareFounder } from './prepare.ts';
import { hasStarted, startFounder } from './start.ts';
import { foundersIn, foundsAnotherCluster } from './token.ts';

/** The attempt's `etcd.yaml` says `new`, so a service manager that started etcd would found a cluster. */
function setAttemptAside({ folder }: JoinOptions, { reporter }: Task): void {
  reporter.note(`Moved the files of an earlier attempt to ${String(folder.reset())}.`);
}

/** Null if etcd has never run here. The gate must then agree again: the cluster may exist by now. */
async function resume(
  options: JoinOptions,
  saved: FounderRecord,
  task: Task,
): Promise<Voter | null> {
  const { folder, gate, overrides } = options;
  if (!folder.hasLog() && hasStarted(saved)) {
    throw new Refusal(hasLostItsData(saved.node.name, saved.founding.memberId));
  }
  const hasRun = folder.hasLog() || (await ownEtcdRuns(folder, saved.node));
  if (!hasRun) return null;
  // Not a refusal: the other founders may count on this one's vote.
  if (foundsAnotherCluster(gate.secret(), saved.etcdConfig)) {
    task.reporter.note(
      'This node has started with another founding token, and goes on with that one. To use the new token, stop etcd and add --reset.',
    );
  }
  noteKeptName(saved.node, overrides, task.reporter);
  return startFounder(options, saved, task);
}

/** Null if this is no founding, so that the node joins or boots as any other. */
export async function joinAsFounder(options: JoinOptions, task: Task): Promise<Voter | null> {
  const { folder, gate, reset } = options;
  const saved: NodeRecord | null = reset ? null : folder.readRecord();
  if (saved && !isFounderRecord(saved)) {
    // A member boots without reading its token.
    if (saved.state === 'promoted' && !folder.hasLog() && foundersIn(gate.secret())) {
      throw new Refusal(hasLostItsData(saved.node.name, saved.memberId));
    }
    return null;
  }
  if (!reset) refuseUnfinishedRecovery(folder);
  const resumed = saved && (await resume(options, saved, task));
  if (resumed) return resumed;

  const founders = foundersIn(gate.secret());
  if (!founders) {
    if (saved && gate.secret() !== null) setAttemptAside(options, task);
    // Without a token, this says that one is missing.
    else if (saved) await gate.asCaller();
    return null;
  }
  if (!reset) refuseForeignData(folder, saved);
  const record = await prepareFounder(options, founders, task).catch((error: unknown) => {
    if (saved && isRefusal(error, 'ALREADY_FOUNDED', 'UNAUTHENTICATED')) {
      setAttemptAside(options, task);
    }
    throw error;
  });
  return startFounder(options, record, task);
}

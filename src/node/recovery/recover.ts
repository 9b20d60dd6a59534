/** The `recover` command: makes this node the only voter of a new cluster. */

import { httpsUrl } from '../../core/addresses.ts';
import { planRecovery, type RecoveryPlan } from '../../core/plans/recover.ts';
import type { RestoreTool } from '../../core/restore.ts';
import { restartEtcd } from '../boot.ts';
import { confirmStart } from '../confirm-start.ts';
import { readDataIdentity } from '../etcd-data.ts';
import { Failure } from '../failure.ts';
import { withFolderLock } from '../folder-lock.ts';
import { ownEndpointAddress } from '../found.ts';
import type { LocalGate } from '../local-gate.ts';
import type { MemberRecord, NodeIdentity } from '../node-record.ts';
import { newIdentity, withOverrides, type NodeOptions } from '../options.ts';
import { requireOwnAddress } from '../ports.ts';
import type { Task } from '../task.ts';
import {
  gatherFacts,
  ownDataSource,
  refuseDataElsewhere,
  refuseOtherGate,
  snapshotSource,
} from './inspect.ts';
import { findRestoreTool } from './programs.ts';
import { readProgress, type Progress } from './progress.ts';
import { finishReplacing, replaceData, requireStoppable } from './replace-data.ts';
import { startRecovered } from './start.ts';

export interface RecoverOptions extends NodeOptions {
  /** Null to recover from the node's own data. */
  snapshotPath: string | null;
  force: boolean;
  dryRun: boolean;
  /** Is shown the preview before anything changes, and throws to cancel. */
  confirm(preview: Preview): Promise<void>;
}

export interface Preview {
  node: NodeIdentity;
  tool: RestoreTool;
  losses: string[];
}

export type RecoverResult =
  | ({ kind: 'preview' } & Preview)
  | { kind: 'unfinished'; progress: Progress }
  | {
      kind: 'recovered' | 'done-already';
      record: MemberRecord;
      progress: Progress;
      /** Where this run has put the old data. */
      aside: string | null;
    };

/** A member keeps its name, because the records know it by that. */
async function identityFor(
  { folder, overrides }: RecoverOptions,
  gate: LocalGate,
): Promise<NodeIdentity> {
  const saved = folder.readRecord()?.node;
  const node = saved
    ? withOverrides(saved, { ...overrides, name: saved.name })
    : await newIdentity(overrides, () => ownEndpointAddress(gate));
  await requireOwnAddress(node);
  return node;
}

function refusal({ objections }: Extract<RecoveryPlan, { kind: 'refuse' }>): Failure {
  const [{ message, remedy }, ...others] = objections;
  return new Failure('refused', `${message} Nothing was changed.`, {
    remedy,
    notes: others.map((other) => `Also: ${other.message}`),
  });
}

/** The new data is in place. Whatever is left of starting etcd and recording it is done now. */
async function goOn(
  options: RecoverOptions,
  gate: LocalGate,
  node: NodeIdentity,
  progress: Progress,
  task: Task,
): Promise<RecoverResult> {
  const { folder, dryRun } = options;
  const saved = folder.readRecord();
  if (progress.isFinished && saved?.state === 'promoted') {
    const etcd = dryRun ? null : await restartEtcd(options, saved, null, task);
    if (etcd?.status === 'started') await confirmStart(etcd, task);
    return { kind: 'done-already', record: saved, progress, aside: null };
  }
  if (dryRun) return { kind: 'unfinished', progress };
  task.reporter.note('An earlier run has put the new data in place. Going on from there.');
  const record = await startRecovered(options, gate, node, progress, task);
  return { kind: 'recovered', record, progress, aside: null };
}

async function recoverUnderLock(
  options: RecoverOptions,
  gate: LocalGate,
  task: Task,
): Promise<RecoverResult> {
  const { folder, snapshotPath, force, dryRun } = options;
  refuseOtherGate(folder, gate);
  refuseDataElsewhere(folder);
  const node = await identityFor(options, gate);
  const last = readProgress(folder);
  if (last && !dryRun) finishReplacing(folder, last);
  const source =
    snapshotPath === null ? ownDataSource(folder) : await snapshotSource(snapshotPath, task);
  const tool = await findRestoreTool();
  const isRepeat =
    last?.clusterId === readDataIdentity(folder.dir, 'data')?.clusterId &&
    last?.snapshot === (source.snapshot?.checksum ?? null) &&
    last.peerUrl === httpsUrl(node.address, node.peerPort);

  const facts = await gatherFacts(folder, gate, source, task);
  const plan = planRecovery({ ...facts, isRepeat, force });
  if (plan.kind === 'refuse') throw refusal(plan);
  if (plan.kind === 'done-already') return goOn(options, gate, node, last as Progress, task);

  const preview = { node, tool, losses: plan.losses };
  if (dryRun) return { kind: 'preview', ...preview };
  await requireStoppable(options, node);
  await options.confirm(preview);
  const { progress, aside } = await replaceData({ options, gate, node, source, tool, plan }, task);
  const record = await startRecovered(options, gate, node, progress, task);
  return { kind: 'recovered', record, progress, aside };
}

/** Safe to run again, after success or after a kill at any moment. */
export const recover = (
  options: RecoverOptions,
  gate: LocalGate,
  task: Task,
): Promise<RecoverResult> =>
  withFolderLock(options.folder.dir, () => recoverUnderLock(options, gate, task), task);

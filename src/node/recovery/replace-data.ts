/** Builds and checks the new data, and only then puts it in the place of the old. */

import { httpsUrl } from '../../core/addresses.ts';
import type { Contents, RecoveryPlan } from '../../core/plans/recover.ts';
import type { RestoreTool } from '../../core/restore.ts';
import { readDataIdentity } from '../etcd-data.ts';
import { EtcdProcess, processesRunning } from '../etcd-process.ts';
import { Failure } from '../failure.ts';
import { ownerToKeep } from '../folder-owner.ts';
import type { LocalGate } from '../local-gate.ts';
import type { NodeFolder } from '../node-folder.ts';
import type { NodeIdentity } from '../node-record.ts';
import type { NodeOptions } from '../options.ts';
import { ownEtcdRuns, requireFreePorts } from '../ports.ts';
import { stopEtcd } from '../stop-etcd.ts';
import type { Task } from '../task.ts';
import { buildFromOldData, buildFromSnapshot, LOG_RESERVE_BYTES } from './build.ts';
import type { Source } from './inspect.ts';
import { OldData } from './old-data.ts';
import { saveProgress, type Progress } from './progress.ts';
import { prepareMember } from './start.ts';
import { NEW_DATA, Workspace } from './workspace.ts';

export interface Replacement {
  options: NodeOptions;
  gate: LocalGate;
  node: NodeIdentity;
  source: Source;
  tool: RestoreTool;
  plan: Extract<RecoveryPlan, { kind: 'recover' }>;
}

/** Where the old etcd listens, which a recovery may change. */
const oldListener = (folder: NodeFolder, node: NodeIdentity): NodeIdentity =>
  folder.readRecord()?.node ?? node;

const etcdRuns = async (folder: NodeFolder, node: NodeIdentity): Promise<boolean> =>
  processesRunning(folder.configPath).length > 0 || ownEtcdRuns(folder, oldListener(folder, node));

/** Says so before the long work, if the new etcd could not get its ports afterwards. */
export async function requireStoppable(
  { folder, stopCommand }: NodeOptions,
  node: NodeIdentity,
): Promise<void> {
  if (!(await etcdRuns(folder, node))) {
    if (stopCommand === null) await requireFreePorts(node);
  } else if (stopCommand === null) {
    throw new Failure('local', `etcd still runs from ${folder.dir}. Nothing was changed.`, {
      remedy:
        "Stop it, or give the command that does. With the shipped units that is --stop 'systemctl stop joingate-etcd'.",
    });
  }
}

async function stopOldEtcd({ options, node }: Replacement, task: Task): Promise<void> {
  const { folder, stopCommand } = options;
  if (stopCommand !== null) task.reporter.doing('Stopping etcd');
  await stopEtcd(new EtcdProcess(folder, oldListener(folder, node)), stopCommand, null, task);
}

/** Leaves checked data in the workspace, and etcd stopped. */
async function build(
  replacement: Replacement,
  workspace: Workspace,
  task: Task,
): Promise<Progress> {
  const { options, gate, node, source, tool, plan } = replacement;
  const { folder } = options;
  const { etcdConfig } = await prepareMember(folder, gate, node);
  const member = {
    name: String(etcdConfig.name),
    peerUrl: httpsUrl(node.address, node.peerPort),
    clientUrl: httpsUrl(node.address, node.clientPort),
  };
  const request = { workspace, tool, member, highestRevision: plan.highestRevision };
  workspace.requireRoom(source.read(({ sizeBytes }) => sizeBytes) + LOG_RESERVE_BYTES);

  let built: Contents;
  if (source.snapshot) {
    built = await buildFromSnapshot(request, source.snapshot.path, task);
    workspace.handOver(ownerToKeep(folder.dir));
    await stopOldEtcd(replacement, task);
  } else {
    await stopOldEtcd(replacement, task);
    const old = new OldData(folder);
    built = await buildFromOldData(request, old, task);
    workspace.handOver(old.isRoots ? null : ownerToKeep(folder.dir));
  }
  if (await etcdRuns(folder, node)) {
    throw new Failure('local', 'Something has started etcd again, and it may have taken writes.', {
      remedy: 'Give a --stop that keeps it stopped, and run this again.',
    });
  }
  await requireFreePorts(node);
  const identity = readDataIdentity(workspace.path, NEW_DATA);
  if (!identity) throw new TypeError('etcd has just run on that log.');
  return {
    clusterId: identity.clusterId,
    peerUrl: member.peerUrl,
    snapshot: source.snapshot?.checksum ?? null,
    revision: built.revision,
    isRevisionBumped: tool.bumpNeeds === null,
    former: plan.former,
    staleMemberIds: built.members.map(({ id }) => id).filter((id) => id !== identity.memberId),
    isFinished: false,
  };
}

export async function replaceData(
  replacement: Replacement,
  task: Task,
): Promise<{ progress: Progress; aside: string | null }> {
  const { folder } = replacement.options;
  const wasRunning = await etcdRuns(folder, replacement.node);
  folder.ensureKey();
  const workspace = Workspace.create(folder);
  let progress: Progress;
  try {
    progress = await build(replacement, workspace, task);
    task.signal.throwIfAborted();
    saveProgress(folder, progress);
  } catch (error) {
    workspace.remove();
    const isStopped = wasRunning && !(await etcdRuns(folder, replacement.node));
    const stopped = isStopped ? ' etcd was stopped, and can be started on it again.' : '';
    if (folder.holdsData()) task.reporter.note(`The old data was not touched.${stopped}`);
    throw error;
  }
  const aside = workspace.replaceData();
  workspace.remove();
  if (aside !== null) task.reporter.note(`Moved the old data to ${aside}.`);
  return { progress, aside };
}

/** After a kill between setting the old data aside and moving the new in, or just after both. */
export function finishReplacing(folder: NodeFolder, { clusterId }: Progress): void {
  const workspace = Workspace.reopen(folder);
  const isChecked =
    workspace && readDataIdentity(workspace.path, NEW_DATA)?.clusterId === clusterId;
  if (isChecked && !folder.holdsData()) workspace.replaceData();
  workspace?.remove();
}

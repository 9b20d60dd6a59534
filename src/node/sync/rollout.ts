/** Takes this node's turn in a rollout. */

import { GateRefusal } from '../../client/errors.ts';
import { bundlesOf } from '../../core/certificates.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { Failure } from '../failure.ts';
import { withFolderLock } from '../folder-lock.ts';
import type { MemberRecord } from '../node-record.ts';
import { refuseUnfinishedRecovery } from '../recovery/progress.ts';
import { requireMember } from '../renew.ts';
import { retry } from '../retry.ts';
import { Restart } from '../rollout/restart.ts';
import { readTurn, saveTurn } from '../rollout/turn-file.ts';
import type { Task } from '../task.ts';
import {
  controlsEtcd,
  giveCommands,
  type Step,
  type StepResult,
  type SyncOptions,
} from './step.ts';

const needsCommands = (options: SyncOptions): Failure =>
  new Failure('refused', 'A rollout waits for this node to restart its etcd.', {
    remedy: giveCommands(options, 'do that'),
  });

/** Runs before the gate is asked, which may have no cluster to ask until this etcd is back. */
export async function resumeTurn(
  options: SyncOptions,
  saved: MemberRecord,
  task: Task,
): Promise<StepResult> {
  const { folder } = options;
  if (saved.former || !controlsEtcd(options) || !readTurn(folder, saved)) return {};
  const resume = async (): Promise<StepResult> => {
    refuseUnfinishedRecovery(folder);
    const record = requireMember(folder);
    const turn = readTurn(folder, record);
    return turn ? new Restart(options, record, task).resume(turn) : {};
  };
  return withFolderLock(folder.dir, resume, { ...task, isSync: true });
}

export const takeTurn: Step = async ({ options, record, connection, desired, task }) => {
  const { folder } = options;
  const open = readTurn(folder, record);
  if (!controlsEtcd(options)) {
    if (open || desired.rollout?.restarted !== undefined) throw needsCommands(options);
  } else if (open?.phase === 'stopping') {
    if (!desired.rollout) saveTurn(folder, record, { ...open, phase: 'over' });
  } else if (open) {
    return { againInMs: SECOND_MS };
  }
  if (!desired.rollout) return {};

  const rolloutId = desired.rollout.id;
  const bundles = bundlesOf(
    folder.readCredential('serverCa') ?? '',
    folder.readCredential('peerCa') ?? '',
  );
  const answer = await retry(
    task,
    (call) => connection.client.takeTurn(record.id, { rolloutId, bundles }, call),
    { only: () => !options.watches },
  ).catch((error: unknown) => {
    if (error instanceof GateRefusal && error.retryable) return error;
    throw error;
  });
  if (answer instanceof GateRefusal)
    return { warnings: answer.findings.filter(({ isNormal }) => !isNormal), againInMs: SECOND_MS };
  if (!answer.settings) return { againInMs: SECOND_MS };
  return new Restart(options, record, task).begin(rolloutId, answer.settings);
};

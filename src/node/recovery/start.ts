/** Starts etcd on recovered data, and has the gate record it as the cluster's only voter. */

import type { Admission } from '../../contract/join.ts';
import { Refusal } from '../../core/findings.ts';
import { EtcdProcess } from '../etcd-process.ts';
import { Failure } from '../failure.ts';
import { contactOf, type LocalGate } from '../local-gate.ts';
import type { NodeFolder } from '../node-folder.ts';
import { joinRequestFor, recordOf, type MemberRecord, type NodeIdentity } from '../node-record.ts';
import type { NodeOptions } from '../options.ts';
import { retry } from '../retry.ts';
import { installRevocations } from '../revocation/install.ts';
import { endingWith, SILENT, type Reporter, type Task } from '../task.ts';
import { saveProgress, type Progress } from './progress.ts';

/** Refusals are expected until etcd's first election is over. */
const QUIET_MS = 5000;

/** A founder's name and certificates, but a configuration with which etcd can never found. */
export async function prepareMember(
  folder: NodeFolder,
  gate: LocalGate,
  node: NodeIdentity,
): Promise<Pick<Admission, 'etcdConfig' | 'credentials'>> {
  const csr = await folder.csrFor(folder.ensureKey());
  const { etcdConfig, credentials } = await gate.prepareFounder({ ...joinRequestFor(node), csr });
  return { etcdConfig: { ...etcdConfig, 'initial-cluster-state': 'existing' }, credentials };
}

function quietAtFirst(reporter: Reporter): Reporter {
  const speaksAt = performance.now() + QUIET_MS;
  return {
    ...SILENT,
    waiting: (causes) => (performance.now() < speaksAt ? undefined : reporter.waiting(causes)),
  };
}

export async function startRecovered(
  { folder, startCommand }: NodeOptions,
  gate: LocalGate,
  node: NodeIdentity,
  progress: Progress,
  task: Task,
): Promise<MemberRecord> {
  const { etcdConfig, credentials } = await prepareMember(folder, gate, node);
  const saved = folder.readRecord() ?? { state: 'founding', gate: contactOf(gate) };
  folder.save({ ...saved, node, etcdConfig }, credentials);

  const etcd = new EtcdProcess(folder, node);
  await etcd.claimPorts();
  etcd.start(startCommand, null, task.reporter);
  task.reporter.doing('Waiting for etcd to serve');
  const csr = await folder.csrFor(folder.ensureKey());
  try {
    await etcd.untilListening(task.signal);
    const admission = await retry(
      endingWith({ ...task, reporter: quietAtFirst(task.reporter) }, etcd.failed),
      () => gate.recordRecovery({ ...joinRequestFor(node), csr }, progress.former),
    );
    const record = recordOf(admission, node, saved.gate);
    folder.save(record, admission.credentials);
    await installRevocations(folder, admission.revoked);
    saveProgress(folder, { ...progress, isFinished: true });
    return record;
  } catch (error) {
    if (error instanceof Failure) {
      // The log of an etcd that serves would only hide the cause.
      const isServing = error.cause instanceof Refusal && error.cause.code === 'ALARM_ACTIVE';
      error.notes.push(
        ...(isServing ? [] : etcd.logTail()),
        'The new data is in place. Run this command again to go on.',
      );
    }
    throw error;
  }
}

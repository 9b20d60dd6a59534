import { isRefusal } from '../client/errors.ts';
import type { JoinRequest } from '../contract/join.ts';
import { SECOND_MS } from '../core/limits.ts';
import { resume } from './boot.ts';
import { refuseForeignData, refuseLostData } from './etcd-data.ts';
import { EtcdProcess } from './etcd-process.ts';
import { countFailedJoins } from './failed-joins.ts';
import { Failure } from './failure.ts';
import { withFolderLock } from './folder-lock.ts';
import { joinAsFounder } from './founding/index.ts';
import type { Connection } from './gate-link.ts';
import { defaultAddress, installedEtcdVersion } from './host.ts';
import { hasLeft, refuseIfLeft } from './left.ts';
import { joinRequestFor, recordOf, type MemberRecord, type NodeIdentity } from './node-record.ts';
import { newIdentity, relocated, withOverrides, type JoinOptions } from './options.ts';
import { requireFreePorts } from './ports.ts';
import { becomeVoter, type Voter } from './promotion.ts';
import { refuseUnfinishedRecovery } from './recovery/progress.ts';
import { adoptRestoredData } from './restored-data.ts';
import { retry } from './retry.ts';
import { installRevocations } from './revocation/install.ts';
import { stopEtcd } from './stop-etcd.ts';
import { noteReplaced, withGrace, type Task } from './task.ts';

/** Short, since this command keeps calling: a joiner that dies soon stops blocking other joins. */
const ADMISSION_TTL_SECONDS = 30;
/** Lets a join request finish after the timeout: without its answer, we could not withdraw. */
const ANSWER_GRACE_MS = 3 * SECOND_MS;

/** Nothing is set aside for a join that would be refused: the old member may still be needed. */
async function resetFolder(
  { folder }: JoinOptions,
  { client }: Connection,
  request: () => JoinRequest,
  task: Task,
): Promise<void> {
  if (folder.holdsData()) {
    task.reporter.doing('Checking that a new node would be admitted');
    // Only a real join starts the --replace-after timer, so a dry run cannot wait for it.
    const isPending = (error: unknown): boolean =>
      isRefusal(error, 'REPLACE_PENDING') && error.retryable;
    await retry(task, (options) => client.check(request(), options), {
      only: (error) => !isPending(error),
    }).catch((error: unknown) => {
      if (!isPending(error)) throw error;
    });
  }
  const aside = folder.reset();
  if (aside !== null) task.reporter.note(`Moved the old node to ${aside}.`);
}

/** Joins as a new member. `earlier` is an admission that was withdrawn, or has no data yet. */
async function joinAsNew(
  options: JoinOptions,
  earlier: MemberRecord | null,
  task: Task,
): Promise<Voter> {
  const { folder, gate, overrides, replace, replaceDead } = options;
  const { reporter } = task;
  const former = earlier?.former;
  const failedJoins = countFailedJoins(earlier) || undefined;
  const node: NodeIdentity = earlier
    ? (former ? relocated : withOverrides)(earlier.node, overrides)
    : await newIdentity(overrides, () => defaultAddress(gate.servers()));
  const etcd = new EtcdProcess(folder, node);
  // Only a learner that is still admitted may have an etcd on these ports.
  await (earlier?.state === 'admitted' ? etcd.claimPorts() : requireFreePorts(node));
  const connection = await (former ? gate.asMember(earlier) : gate.asCaller());
  const etcdVersion = options.etcdVersion ?? (await installedEtcdVersion());
  // Sent only if it is set, because a gate of version 0.1 refuses a field that it does not know.
  const replacing = { replace, ...(replaceDead && { replaceDead }) };
  const asked = { etcdVersion, ...(!former && replacing), ttlSeconds: ADMISSION_TTL_SECONDS };
  // Made anew for each attempt, as it carries the time.
  const request = (csr?: string): JoinRequest => ({ ...joinRequestFor(node), ...asked, csr });

  if (options.reset) await resetFolder(options, connection, request, task);
  else if (earlier?.state === 'withdrawn' && folder.holdsData()) {
    const what = earlier.clusterId === former?.clusterId ? 'the old cluster' : 'an earlier attempt';
    reporter.note(`Moved the data of ${what} to ${folder.setDataAside()}.`);
  }
  const csr = await folder.csrFor(folder.ensureKey());
  reporter.doing(`Asking to join as ${node.name} at ${node.address}`);
  const signal = withGrace(task, ANSWER_GRACE_MS);
  const admission = await retry(task, ({ waitSeconds }) =>
    former
      ? connection.client.rejoin(earlier.id, { ...request(csr), former }, { signal, waitSeconds })
      : connection.client.join(request(csr), { signal, waitSeconds }),
  );

  const record = { ...recordOf(admission, node, connection.contact), former, failedJoins };
  const { member, credentials, promotion } = admission;
  noteReplaced(task, admission.replaced);
  refuseLostData(folder, record);
  reporter.note(`Admitted as the learner ${member.name} (${member.id}).`);
  // Shown now, because a warning may explain why the promotion never comes.
  reporter.warn(admission.warnings);
  const client = connection.client.withToken(promotion.token);
  const voter = await becomeVoter({ folder, record, client, etcd }, task, async () => {
    folder.save(record, credentials);
    await installRevocations(folder, admission.revoked);
    task.signal.throwIfAborted();
    etcd.start(options.startCommand, gate.secret(), reporter);
  });
  return { ...voter, warnings: [...admission.warnings, ...voter.warnings] };
}

export async function joinUnderLock(options: JoinOptions, task: Task): Promise<Voter> {
  const { folder } = options;
  const founder = await joinAsFounder(options, task);
  if (founder) return founder;
  // A machine of a group is always a voter or a spare, so one that has left starts afresh.
  if (options.reset || (options.replaceDead && hasLeft(folder.readRecord()))) {
    return joinAsNew({ ...options, reset: true }, null, task);
  }
  refuseIfLeft(folder.readRecord());

  refuseUnfinishedRecovery(folder);
  const record = await adoptRestoredData(folder, options.gate, task);
  refuseForeignData(folder, record);
  if (record?.state === 'founding') {
    throw new Failure(
      'refused',
      `${folder.dir} is from a "joingate found" command that never finished.`,
      {
        remedy: 'Run joingate found again, or join with --reset.',
      },
    );
  }
  if (record) refuseLostData(folder, record);
  if (record?.state === 'withdrawn' && record.former) {
    // After a kill or a reboot, a service manager may have started the old etcd again.
    const etcd = new EtcdProcess(folder, record.node);
    await stopEtcd(etcd, options.stopCommand, options.gate.secret(), task);
  }
  if (!record || record.state === 'withdrawn' || !folder.hasLog()) {
    return joinAsNew(options, record, task);
  }
  const resumed = await resume(options, record, task);
  return 'joinAgain' in resumed ? joinAsNew(options, resumed.joinAgain, task) : resumed;
}

/** Makes this node a voter, from wherever an earlier run left it. Safe to run at every boot. */
export const join = (options: JoinOptions, task: Task): Promise<Voter> =>
  withFolderLock(options.folder.dir, () => joinUnderLock(options, task), task);

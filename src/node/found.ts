import { isIP } from 'node:net';
import { hostAndPort, httpsUrl } from '../core/addresses.ts';
import { UsageError } from '../core/input.ts';
import { restartEtcd } from './boot.ts';
import { confirmStart } from './confirm-start.ts';
import { refuseForeignData, refuseLostData } from './etcd-data.ts';
import { EtcdProcess } from './etcd-process.ts';
import { Failure } from './failure.ts';
import { withFolderLock } from './folder-lock.ts';
import { installedEtcdVersion, ownAddressAmong } from './host.ts';
import { contactOf, type LocalGate } from './local-gate.ts';
import {
  isClientEndpointOf,
  joinRequestFor,
  recordOf,
  type FoundingRecord,
  type MemberRecord,
  type NodeIdentity,
} from './node-record.ts';
import { newIdentity, type NodeOptions } from './options.ts';
import { requireFreePorts } from './ports.ts';
import { refuseUnfinishedRecovery } from './recovery/progress.ts';
import { adoptRestoredData } from './restored-data.ts';
import { recordUnlessBeaten } from './rival-founder.ts';
import { endingWith, type Task } from './task.ts';

export async function ownEndpointAddress({ endpoints }: LocalGate): Promise<string> {
  const address = await ownAddressAmong(endpoints);
  if (address !== null) return address;
  throw new UsageError(
    `None of the gate's endpoints (${endpoints.join(', ')}) is on this host. ` +
      'Give --address, the IP at which the other members will reach this node.',
  );
}

/** A name may not resolve yet, so only IPs can show that the gate would never find its founder. */
function requireAmongEndpoints({ endpoints }: LocalGate, node: NodeIdentity): void {
  const mayLeadHere = (endpoint: string): boolean => {
    const { host = '', port } = hostAndPort(endpoint) ?? {};
    return isIP(host) === 0 || isClientEndpointOf(node, host, port);
  };
  if (endpoints.some(mayLeadHere)) return;
  throw new UsageError(
    `The gate's endpoints (${endpoints.join(', ')}) lack this node's, ` +
      `${httpsUrl(node.address, node.clientPort)}. Check --address, or add it in joingate.yaml.`,
  );
}

async function refuseSecondCluster({ folder }: NodeOptions, gate: LocalGate): Promise<void> {
  const answering = await gate.answeringEndpoints();
  if (answering.length === 0) return;
  // An earlier attempt has left a configuration with which etcd would found a cluster at boot.
  const aside = folder.readRecord() ? folder.reset() : null;
  throw new Failure(
    'refused',
    `${answering.join(', ')} already answers, and founding would start a second cluster beside it.`,
    {
      remedy: 'Use joingate join. If this node was a member and lost its data, add --replace.',
      notes: aside === null ? [] : [`Moved the files of an earlier attempt to ${aside}.`],
    },
  );
}

async function prepare(options: NodeOptions, gate: LocalGate): Promise<FoundingRecord> {
  const { folder } = options;
  if (gate.kind !== 'joingate') {
    throw new Failure('refused', `This gate has adopted a ${gate.kind} cluster, which exists.`, {
      remedy: 'Join that cluster, or make a folder for a new one with joingate init.',
    });
  }
  await refuseSecondCluster(options, gate);
  const node = await newIdentity(options.overrides, () => ownEndpointAddress(gate));
  requireAmongEndpoints(gate, node);
  await requireFreePorts(node);
  const csr = await folder.csrFor(folder.ensureKey());
  const etcdVersion = options.etcdVersion ?? (await installedEtcdVersion());
  const request = { ...joinRequestFor(node), csr, etcdVersion };
  const { etcdConfig, listeners, credentials } = await gate.prepareFounder(request);
  const contact = contactOf(gate);
  const record: FoundingRecord = { state: 'founding', node, gate: contact, etcdConfig, listeners };
  folder.save(record, credentials);
  return record;
}

/** Afterwards etcd.yaml says `existing`, so that a wiped founder cannot start a second cluster. */
async function startAndRecord(
  { folder, startCommand }: NodeOptions,
  gate: LocalGate,
  founding: FoundingRecord,
  task: Task,
): Promise<MemberRecord> {
  const { node, gate: contact } = founding;
  folder.completeConfig(founding);
  const csr = await folder.csrFor(folder.ensureKey());
  const etcd = new EtcdProcess(folder, node);
  await etcd.claimPorts();
  etcd.start(startCommand, null, task.reporter);
  task.reporter.doing('Waiting for etcd to serve');
  try {
    await etcd.untilListening(task.signal);
    const admission = await recordUnlessBeaten(
      { folder, node, etcd, gate },
      () => gate.recordFounder({ ...joinRequestFor(node), csr }),
      endingWith(task, etcd.failed),
    );
    const record = recordOf(admission, node, contact);
    folder.save(record, admission.credentials);
    return record;
  } catch (error) {
    if (error instanceof Failure) {
      error.notes.push(...etcd.logTail(), 'Run this command again to go on.');
    }
    throw error;
  }
}

interface Founded {
  record: MemberRecord;
  isNew: boolean;
}

/** Starts the first member of a new cluster. On a member's folder it only starts etcd. */
export function found(
  options: NodeOptions,
  withGate: <T>(work: (gate: LocalGate) => Promise<T>) => Promise<T>,
  task: Task,
): Promise<Founded> {
  const work = async (): Promise<Founded> => {
    const { folder } = options;
    refuseUnfinishedRecovery(folder);
    const saved = await adoptRestoredData(folder, null, task);
    refuseForeignData(folder, saved);
    if (saved?.state === 'promoted') {
      refuseLostData(folder, saved);
      await confirmStart(await restartEtcd(options, saved, null, task), task);
      return { record: saved, isNew: false };
    }
    if (saved && saved.state !== 'founding') {
      throw new Failure('refused', `${folder.dir} belongs to a node that was joining a cluster.`, {
        remedy: 'Run joingate join again, or give another --node-dir.',
      });
    }
    return withGate(async (gate) => {
      const founding = saved && folder.hasLog() ? saved : await prepare(options, gate);
      return { record: await startAndRecord(options, gate, founding, task), isNew: true };
    });
  };
  return withFolderLock(options.folder.dir, work, task);
}

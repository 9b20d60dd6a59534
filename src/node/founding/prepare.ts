/** A founder's first step: from a founding token to a folder from which etcd can start. */

import { generateKey } from '../../adapters/pki/keys.ts';
import { isRefusal } from '../../client/errors.ts';
import { Refusal } from '../../core/findings.ts';
import type { Founder } from '../../core/founding.ts';
import { readDataIdentity } from '../etcd-data.ts';
import { gateIsTooOld } from '../failure.ts';
import { defaultAddress, installedEtcdVersion } from '../host.ts';
import type { NodeFolder } from '../node-folder.ts';
import { joinRequestFor, type FounderRecord } from '../node-record.ts';
import { newIdentity, type JoinOptions } from '../options.ts';
import { requireFreePorts } from '../ports.ts';
import { retry } from '../retry.ts';
import type { Task } from '../task.ts';
import { asListed } from './token.ts';

/** A replica of an earlier release has neither of a founder's routes. */
export function explainOldGate(error: unknown): never {
  throw isRefusal(error, 'NOT_FOUND') ? gateIsTooOld('to know founding tokens') : error;
}

/** If the whole cluster is down, only the data in this folder shows that this founder has started before. */
function refuseSameCluster(folder: NodeFolder, clusterId: string): void {
  const data = readDataIdentity(folder.dir, 'data');
  if (data?.clusterId !== clusterId) return;
  throw new Refusal({
    code: 'ALREADY_FOUNDED',
    message: `${folder.dir} has the data of member ${data.memberId}, of the cluster that this token founds.`,
    remedy:
      'To go on as that member, leave out --reset. To start afresh, give every founder a new founding token.',
  });
}

/** The gate stores nothing, so the folder is touched only once it has agreed. */
export async function prepareFounder(
  { folder, gate, overrides, reset, etcdVersion: statedVersion }: JoinOptions,
  founders: Founder[],
  task: Task,
): Promise<FounderRecord> {
  const listed = await asListed(founders, overrides);
  const node = await newIdentity(listed, () => defaultAddress(gate.servers()));
  await requireFreePorts(node);
  const key = (reset ? null : folder.readKey()) ?? generateKey();
  const [{ client, contact }, csr, etcdVersion] = await Promise.all([
    gate.asCaller(),
    folder.csrFor(key),
    statedVersion ?? installedEtcdVersion(),
  ]);
  task.reporter.doing(`Asking to found a cluster as ${node.name} at ${node.address}`);
  const { id, clusterId, memberId, callback, etcdConfig, listeners, credentials } = await retry(
    task,
    ({ signal }) => client.found({ ...joinRequestFor(node), csr, etcdVersion }, { signal }),
  ).catch(explainOldGate);

  if (reset) refuseSameCluster(folder, clusterId);
  const aside = reset ? folder.reset() : null;
  if (aside !== null) task.reporter.note(`Moved the old node to ${aside}.`);
  folder.ensureKey(key);
  const record: FounderRecord = {
    state: 'founding',
    founding: { id, clusterId, memberId, callback, founders },
    node,
    gate: contact,
    etcdConfig,
    listeners,
  };
  folder.save(record, credentials);
  return record;
}

/** What a node can find wrong with its turn while its etcd still runs. */

import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidValue, parseJson } from '../../core/input.ts';
import { SECOND_MS } from '../../core/limits.ts';
import type { TurnSettings } from '../../core/rollout.ts';
import { compareMinors, formatMinor, minorsOf, nextMinor } from '../../core/versions.ts';
import { checkGateConfig, refuseNewConflicts, requireFreeMetricsPort } from '../config-checks.ts';
import { updateEtcdYaml } from '../etcd-yaml.ts';
import { Failure } from '../failure.ts';
import { installedEtcdVersion } from '../host.ts';
import type { NodeFolder } from '../node-folder.ts';
import type { MemberRecord } from '../node-record.ts';
import { askPeerPort } from '../ports.ts';
import { SILENT, taskFor } from '../task.ts';
import { withTurnSettings } from './settings.ts';

/** The cluster's version rises some seconds after the last member of an upgrade has restarted. */
const VERSION_RISES_MS = 10 * SECOND_MS;
const POLL_MS = 200;

/** An etcd that skips a series does not start, and the old configuration would not bring it back. */
async function refuseSkippedSeries(folder: NodeFolder, { node }: MemberRecord): Promise<void> {
  const [installed] = minorsOf([{ version: (await installedEtcdVersion()) ?? null }]);
  if (!installed) return;
  const giveUpAt = performance.now() + VERSION_RISES_MS;
  for (;;) {
    const text = await askPeerPort(folder, node, '/version', taskFor(SECOND_MS, SILENT).signal);
    const versions = parseJson(text ?? '') as Record<string, string | undefined> | null;
    const [cluster] = minorsOf([{ version: versions?.etcdcluster ?? null }]);
    const [running] = minorsOf([{ version: versions?.etcdserver ?? null }]);
    if (!cluster || !running || compareMinors(installed, nextMinor(cluster)) <= 0) return;
    if (compareMinors(running, cluster) === 0 || performance.now() > giveUpAt) {
      const [from, next, to] = [cluster, nextMinor(cluster), installed].map(formatMinor);
      const message = `The etcd on this host's path is ${to}, and the cluster runs ${from}. Upgrade every member to ${next} first.`;
      throw new Failure('local', message);
    }
    await sleep(POLL_MS);
  }
}

/** Returns the node's record with the new settings. Throws what would keep etcd from starting. */
export async function checkTurn(
  folder: NodeFolder,
  record: MemberRecord,
  settings: TurnSettings,
): Promise<MemberRecord> {
  let wanted: MemberRecord;
  try {
    wanted = withTurnSettings(record, settings);
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new Failure('local', `The rollout's etcdConfig ${error.problem}.`);
  }
  checkGateConfig(wanted);
  const text = folder.readConfig() ?? '';
  refuseNewConflicts(folder.configPath, text, updateEtcdYaml(folder.dir, text, record, wanted));
  await requireFreeMetricsPort(wanted, text);
  await refuseSkippedSeries(folder, record);
  return wanted;
}

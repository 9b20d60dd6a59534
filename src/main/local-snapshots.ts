/**
 * Snapshots with `--dir`. They skip the routes, because an injected request has no back-pressure,
 * and would hold much of the database in memory.
 */

import { createEtcd } from '../adapters/etcd/index.ts';
import { createIdentities } from '../adapters/pki/identity.ts';
import { randomHex, systemClock } from '../adapters/system.ts';
import { snapshotOf } from '../client/snapshot.ts';
import { loadFolder } from '../config/folder/load.ts';
import { resolveSettings } from '../config/settings.ts';
import { isoTime } from '../core/durations.ts';
import { MAX_SNAPSHOT_STALL_MS } from '../core/limits.ts';
import { Download } from '../http/download.ts';
import type { SnapshotClient } from '../node/snapshots/save.ts';
import { recordSnapshot, Snapshots } from '../services/snapshots/snapshots.ts';
import { localOperator } from './local-operator.ts';
import { createServices, withoutKeys } from './services.ts';

export async function openLocalSnapshots(dir: string): Promise<SnapshotClient> {
  const folder = loadFolder(dir, () => undefined);
  const settings = resolveSettings(folder, undefined, process.env);
  const { policy } = settings;
  const { etcdClient, peerProbe } = createIdentities(
    () => folder.authorities,
    settings,
    policy.peerCommonName,
  );
  // Issue the certificates now, or the first probes would seem slow.
  await Promise.all([etcdClient(), peerProbe()]);
  const etcd = createEtcd({ client: etcdClient, peerProbe });
  const { components } = createServices(policy, {
    etcd,
    clock: systemClock,
    randomHex,
    log: { info: () => undefined },
    ...withoutKeys([]),
  });
  const snapshots = new Snapshots(components, etcd);
  const operator = localOperator();
  const download = new Download(MAX_SNAPSHOT_STALL_MS, () => undefined);

  return {
    async snapshot({ signal, record = true } = {}) {
      signal?.addEventListener('abort', download.end);
      const { pieces, ...info } = await snapshots
        .open(download.signal, record ? operator : null)
        .finally(() => signal?.throwIfAborted());
      return snapshotOf(info, download.body(pieces), MAX_SNAPSHOT_STALL_MS, signal);
    },
    recordSnapshot: async () => ({ savedAt: isoTime(await recordSnapshot(components, operator)) }),
    close() {
      download.end();
      etcd.close();
      return Promise.resolve();
    },
  };
}

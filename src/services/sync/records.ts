/** The records that all the nodes' desired states are made from. One read serves every waiting node. */

import type { MaintenanceRecord } from '../../core/maintenance-record.ts';
import type { NodeReportRecord } from '../../core/node-report.ts';
import type { AdmissionRecord } from '../../core/records.ts';
import type { RolloutRecord } from '../../core/rollout.ts';
import { decodeSound } from '../../store/codec.ts';
import type { Query } from '../../store/etcd.ts';
import { ADMISSIONS, MAINTENANCE_KEY, NODE_REPORTS, ROLLOUT_KEY } from '../../store/keys.ts';
import type { Reader, ReadResult } from '../../store/reader.ts';

export interface SyncRecords {
  clusterId: string;
  /** False without quorum, when the records may be old. */
  isCurrent: boolean;
  admissions: AdmissionRecord[];
  reports: NodeReportRecord[];
  rollout?: RolloutRecord;
  maintenance?: MaintenanceRecord;
}

/** It waits `timeoutMs` for a linearizable answer: with old copies, a node's state would go back and forth. */
export async function readSyncRecords(reader: Reader, timeoutMs: number): Promise<SyncRecords> {
  const read = (query: Query): Promise<ReadResult> => reader.read(query, timeoutMs);
  const [rollout, maintenance, admissions, reports] = await Promise.all([
    read({ key: ROLLOUT_KEY }),
    read({ key: MAINTENANCE_KEY }),
    read({ key: ADMISSIONS, prefix: true }),
    read({ key: NODE_REPORTS, prefix: true }),
  ]);
  return {
    clusterId: admissions.clusterId,
    isCurrent: admissions.linearizable,
    admissions: decodeSound('admission', admissions.entries),
    reports: decodeSound('nodeReport', reports.entries),
    rollout: decodeSound('rollout', rollout.entries)[0],
    maintenance: decodeSound('maintenance', maintenance.entries)[0],
  };
}

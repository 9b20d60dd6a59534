/** The records that all the nodes' desired states are made from. One read serves every waiting node. */

import type { NodeReportRecord } from '../../core/node-report.ts';
import type { AdmissionRecord } from '../../core/records.ts';
import { decodeSound } from '../../store/codec.ts';
import type { Query } from '../../store/etcd.ts';
import { ADMISSIONS, NODE_REPORTS } from '../../store/keys.ts';
import type { Reader, ReadResult } from '../../store/reader.ts';

export interface SyncRecords {
  clusterId: string;
  /** False without quorum, when the records may be old. */
  isCurrent: boolean;
  admissions: AdmissionRecord[];
  reports: NodeReportRecord[];
}

/** It waits `timeoutMs` for a linearizable answer: with old copies, a node's state would go back and forth. */
export async function readSyncRecords(reader: Reader, timeoutMs: number): Promise<SyncRecords> {
  const read = (query: Query): Promise<ReadResult> => reader.read(query, timeoutMs);
  const [admissions, reports] = await Promise.all([
    read({ key: ADMISSIONS, prefix: true }),
    read({ key: NODE_REPORTS, prefix: true }),
  ]);
  return {
    clusterId: admissions.clusterId,
    isCurrent: admissions.linearizable,
    admissions: decodeSound('admission', admissions.entries),
    reports: decodeSound('nodeReport', reports.entries),
  };
}

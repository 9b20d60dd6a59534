import { Refusal } from '../core/findings.ts';
import type { NodeReportRecord } from '../core/node-report.ts';
import { decodeSound } from './codec.ts';
import { NODE_REPORTS } from './keys.ts';
import type { Reader } from './reader.ts';

/** It must fail no caller, so it leaves out what cannot be read. Each node then reports again. */
export async function readNodeReports(reader: Reader): Promise<NodeReportRecord[]> {
  try {
    const { entries } = await reader.read({ key: NODE_REPORTS, prefix: true });
    return decodeSound('nodeReport', entries);
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

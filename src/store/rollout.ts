import { Refusal } from '../core/findings.ts';
import type { RolloutRecord } from '../core/rollout.ts';
import { decode } from './codec.ts';
import { ROLLOUT_KEY } from './keys.ts';
import type { Reader } from './reader.ts';

/** The latest rollout. Null if there was none, or if it cannot be read: it must fail no report. */
export async function readRollout(reader: Reader): Promise<RolloutRecord | null> {
  try {
    const [entry] = (await reader.read({ key: ROLLOUT_KEY })).entries;
    return entry ? decode('rollout', entry) : null;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/** `rollout.json`: how far this node's turn has come, so that it goes on after a kill or a power cut. */

import type { TurnResult } from '../../contract/rollout.ts';
import { parseJson } from '../../core/input.ts';
import { openAsOwner, PUBLIC, readIfPresent } from '../files.ts';
import type { NodeFolder } from '../node-folder.ts';
import { formatRecord, type MemberRecord } from '../node-record.ts';
import { requireMember } from '../renew.ts';

const NAME = 'rollout.json';

/**
 * - `stopping`: etcd may be down. The new settings are not in use, though they may be half written.
 * - `starting`: the old etcd has ended, and the new settings are written.
 * - `undoing`: the member did not come back, and gets its old configuration again.
 * - `failed`: all that is left is to tell the gate.
 */
const OPEN_PHASES = ['stopping', 'starting', 'undoing', 'failed'] as const;

export interface OpenTurn {
  rolloutId: string;
  phase: (typeof OPEN_PHASES)[number];
  /** When the old etcd had ended, and the size of `start.log` then. */
  startedAt: number;
  logOffset: number;
  before: Pick<MemberRecord, 'etcdConfig' | 'listeners'> & { yaml: string | null };
  failure?: TurnResult['failure'];
}

/** After a reset, a recovery or a move, the old configuration is another member's. */
const whoseTurn = ({ clusterId, memberId, node }: MemberRecord): string =>
  `${clusterId} ${memberId} ${node.address} ${node.listenAddress}`;

export function readTurn(folder: NodeFolder, record: MemberRecord): OpenTurn | null {
  const text = readIfPresent(folder.dir, NAME, openAsOwner) ?? '';
  const turn = parseJson(text) as (OpenTurn & { member: string }) | null | undefined;
  return turn?.member === whoseTurn(record) && OPEN_PHASES.includes(turn.phase) ? turn : null;
}

/** A turn that is `over` stays in the file, which then shows the configuration from before it. */
export function saveTurn<Turn extends Omit<OpenTurn, 'phase'> & { phase: string }>(
  folder: NodeFolder,
  record: MemberRecord,
  turn: Turn,
): Turn {
  const text = `${JSON.stringify({ ...turn, member: whoseTurn(record) }, null, 2)}\n`;
  folder.write('.', [{ name: NAME, text, mode: PUBLIC }]);
  return turn;
}

/** Puts the earlier `etcd.yaml` and its record back, with no check: etcd has run with them. */
export function restoreConfig(folder: NodeFolder, { before }: OpenTurn): void {
  const { yaml, etcdConfig, listeners } = before;
  const current = requireMember(folder);
  const restored = { ...current, etcdConfig, listeners };
  if (yaml !== null && yaml !== folder.readConfig())
    folder.write('.', [{ name: 'etcd.yaml', text: yaml, mode: PUBLIC }]);
  if (formatRecord(restored) !== formatRecord(current)) folder.saveRecord(restored);
}

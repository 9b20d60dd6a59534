import type { SettingsInput } from '../config/settings.ts';
import type { MemberList } from '../contract/members.ts';
import type { RotationEvidence } from '../core/rotation.ts';
import type { LocalGate } from '../node/local-gate.ts';
import type { MemberAccess } from '../node/member-access.ts';
import type { SnapshotClient } from '../node/snapshots/save.ts';

/** A flag. Values stay text here: a command parses them, and its errors say where they came from. */
export interface Flag {
  /** As commander writes it: `--node-dir <folder>`. */
  syntax: string;
  help: string;
  required?: boolean;
  /** May be repeated, or hold several values with commas between them. */
  list?: boolean;
  default?: string;
  /** A flag that excludes this one. Given on the command line, it beats this one's variable. */
  rival?: string;
}

export const JSON_FLAG = { syntax: '--json', help: 'print the result as JSON' };
export const DIR_FLAG = { syntax: '--dir <folder>', help: "the gate's folder", required: true };

export const timeoutFlag = (time: string, help = 'how long to keep trying'): Flag => ({
  syntax: '--timeout <time>',
  help,
  default: time,
});

/** The gate's own code, which is loaded only when one of these is called. */
export interface Wiring {
  /** For a command that works through a whole database. It starts more slowly. */
  keepHeapSmall(): void;
  /** Resolves once the gate has drained. */
  serve(options: { dir?: string; settings: SettingsInput }): Promise<void>;
  openLocalGate(dir: string): Promise<LocalGate>;
  openLocalSnapshots(dir: string): Promise<SnapshotClient>;
  checkRotation(dir: string): Promise<RotationEvidence>;
  viewFromNode(access: MemberAccess, isThorough: boolean): Promise<MemberList>;
}

export interface Invocation {
  readonly wiring: Wiring;
  /** The arguments that are not flags. */
  readonly args: readonly string[];
  /** The flag or variable that a key's value came from, for messages. */
  readonly sourceOf: (key: string) => string;
  /** Runs a parser on a flag's value, if it has one. An error names the flag or the variable. */
  readonly parse: <Text, T>(
    key: string,
    text: Text | undefined,
    parser: (text: Text) => T,
  ) => T | undefined;
  /** Writes the result to stdout: `value` under `--json`, and otherwise the lines. */
  readonly report: (value: unknown, lines: readonly string[]) => void;
}

/** Every command's file is loaded for `--help`, so it imports large libraries only as it runs. */
export interface CommandSpec {
  /** Its words: `token create`. A parent comes before its children in the list of commands. */
  name: string;
  argument?: { syntax: string; help: string };
  summary: string;
  flags: readonly Flag[];
  example: string;
  /** Its token is a node's, which cannot run an operator's commands. */
  runsAsNode?: boolean;
  /**
   * Absent from a command that only groups others. `run` declares the type of its own flags, and
   * may resolve to an exit code; to fail, it throws.
   */
  run?: (flags: never, invocation: Invocation) => Promise<unknown>;
}

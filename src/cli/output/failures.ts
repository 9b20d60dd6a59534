import { GateRefusal, GateUnreachable, GateUntrusted } from '../../client/errors.ts';
import type { Finding } from '../../contract/common.ts';
import { Refusal } from '../../core/findings.ts';
import { InvalidValue, UsageError } from '../../core/input.ts';
import { Failure } from '../../node/failure.ts';
import { describeReplaced, type ChangesMade } from '../../node/task.ts';
import { findingLines, remedyLines, withoutTokens } from './print.ts';

export const EXIT = { done: 0, local: 1, usage: 2, refused: 3, timeout: 4, untrusted: 5 } as const;

export interface Explanation {
  exitCode: number;
  lines: string[];
  /** For `--json`. The gate's own problem, where there is one. */
  json: object;
}

function plain(exitCode: number, code: string, message: string, remedy = ''): Explanation {
  return {
    exitCode,
    lines: [...`Error: ${message}`.split('\n'), ...remedyLines(remedy)],
    json: { code, detail: withoutTokens(message), remedy: withoutTokens(remedy), findings: [] },
  };
}

/** A command failed after the gate had changed the cluster for it, or may have. */
export class PartlyDone extends Error {
  readonly made: ChangesMade;

  constructor(cause: unknown, made: ChangesMade) {
    super('The command did not finish.', { cause });
    this.made = made;
  }
}

/** A failure after the user's own command has failed, whose status is the one to exit with. */
export class WithStatus extends Error {
  readonly status: number;

  constructor(cause: unknown, status: number) {
    super('The command failed.', { cause });
    this.status = status;
  }
}

function refused(findings: readonly Finding[], json: object, label: string): Explanation {
  const code = findings[0]?.code;
  const [verdict, exitCode] =
    code === 'CHANGE_UNCONFIRMED'
      ? ['Not confirmed', EXIT.timeout]
      : [label, code === 'UNAUTHENTICATED' ? EXIT.untrusted : EXIT.refused];
  const lines = findings.flatMap((finding, i) => findingLines(i === 0 ? verdict : 'Also', finding));
  return { exitCode, lines, json };
}

/** "Refused" would say that nothing has changed. */
function partlyDone({ cause, made: { replaced, unconfirmed } }: PartlyDone): Explanation {
  const { exitCode, lines, json } = explain(cause, 'Not finished');
  const changes = [
    ...replaced.map(describeReplaced),
    ...(unconfirmed ? [unconfirmed.message] : []),
  ];
  return {
    exitCode,
    lines: [...lines, 'Before it stopped:', ...changes.map((change) => `  ${change}`)],
    json: { ...json, replaced, ...(unconfirmed && { unconfirmed }) },
  };
}

function failed({ kind, message, remedy, notes, cause }: Failure): Explanation {
  const code = { local: 'LOCAL_FAILURE', refused: 'REFUSED_LOCALLY', timeout: 'TIMED_OUT' }[kind];
  const { exitCode, lines, json } = plain(EXIT[kind], code, message, remedy);
  const findings = cause instanceof GateRefusal || cause instanceof Refusal ? cause.findings : [];
  const causeLines = findings.flatMap((finding) => findingLines('Cause', finding));
  if (cause instanceof GateUnreachable) causeLines.push(`Cause: ${cause.message}`);
  return {
    exitCode,
    lines: [...lines, ...causeLines, ...notes],
    json: { ...json, findings, notes: notes.map(withoutTokens) },
  };
}

const FILE_TROUBLE: Record<string, [problem: string, remedy: string]> = {
  EACCES: ['permission is denied', "Run as the folder's owner, or as root."],
  EPERM: ['the operation is not permitted', "Run as the folder's owner, or as root."],
  EROFS: ['its file system is read-only', 'Mount it writable, or give another folder.'],
  ENOSPC: ['its disk is full', 'Free some space, and run this again.'],
  EDQUOT: ["its owner's disk quota is used up", 'Free some space, and run this again.'],
  ENOTDIR: ['a part of that path is a file', 'Give a folder.'],
  ENOENT: ['it does not exist and cannot be made', 'Check the path.'],
};

function unforeseen({ code = '', path, message }: NodeJS.ErrnoException): Explanation {
  const [problem, remedy] = FILE_TROUBLE[code] ?? [];
  const text = problem ? `Cannot use ${path ?? 'a file'}: ${problem}.` : message;
  return plain(EXIT.local, 'LOCAL_FAILURE', text, remedy);
}

/** This command sends only routes and fields that exist, so a gate that lacks one is older. */
const UNKNOWN_TO_GATE = /^No \w+ route has this path\.|^"\w+" is no field\./;

function refusedByGate({ findings, problem }: GateRefusal, label: string): Explanation {
  const remedy =
    'The gate is older than this command. Upgrade joingate on every replica of the gate.';
  const explained = findings.map((f) => (UNKNOWN_TO_GATE.test(f.message) ? { ...f, remedy } : f));
  return refused(explained, { ...problem, findings: explained }, label);
}

/** What to tell the user of an error, and the exit code for it. */
export function explain(error: unknown, refusalLabel = 'Refused'): Explanation {
  if (error instanceof PartlyDone) return partlyDone(error);
  if (error instanceof WithStatus) return { ...explain(error.cause), exitCode: error.status };
  if (error instanceof GateRefusal) return refusedByGate(error, refusalLabel);
  if (error instanceof Refusal) {
    const { code, retryable, message, findings } = error;
    return refused(findings, { code, retryable, detail: message, findings }, refusalLabel);
  }
  if (error instanceof Failure) return failed(error);
  if (error instanceof UsageError || error instanceof InvalidValue) {
    return plain(EXIT.usage, 'USAGE', error.message);
  }
  if (error instanceof GateUntrusted) {
    return plain(EXIT.untrusted, 'UNTRUSTED', error.message, error.remedy);
  }
  if (error instanceof GateUnreachable) {
    const remedy = 'Check that joingate serve runs there, and the port: its default is 9345.';
    return plain(EXIT.timeout, 'UNREACHABLE', error.message, remedy);
  }
  return unforeseen(error instanceof Error ? error : new Error(String(error)));
}

import { GateRefusal, GateUnreachable } from '../../client/errors.ts';
import type { Finding } from '../../contract/common.ts';
import type { MemberList, Recovery } from '../../contract/members.ts';
import { Refusal } from '../../core/findings.ts';
import { upgradeAdvice, type UpgradeAdvice } from '../../core/upgrade-advice.ts';
import { verdictOf, withSeverity, type Severity } from '../../core/verdict.ts';
import { counted } from '../../core/wording.ts';
import { Failure } from '../../node/failure.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { EXIT, explain } from '../output/failures.ts';
import { allFindingLines, stepLines } from '../output/print.ts';
import { withEtcdctlHint } from '../output/remedies.ts';
import { clusterLine, formerVoterLines, memberLabel, memberTable } from '../output/tables.ts';
import {
  chosenNodeDir,
  READER_FLAGS,
  readMembers,
  withGateHint,
  type ReaderFlags,
} from '../read-members.ts';

function verdict({ findings }: MemberList): string {
  const count = (severity: Severity): string =>
    counted(withSeverity(findings, severity).length, severity);
  if (findings.length === 0) return 'Nothing is wrong. Nodes can join.';
  return {
    open: `Nodes can join. ${count('warning')}:`,
    joining: 'A node is joining. The next one waits for it.',
    maintenance: 'A member is in maintenance. Joins and other maintenance wait for it.',
    full: 'The cluster is full, which is no fault.',
    split: 'The cluster from before the recovery still runs, beside this one:',
    blocked: `Joins are blocked by ${count('problem')}. Worst first:`,
  }[verdictOf(findings)];
}

const recoveryLines = ({ survivor, steps }: Recovery): string[] => [
  '',
  'Restart the dead members first: that loses nothing.',
  `Only if they are gone for good, recover from ${memberLabel(survivor)},`,
  `which is the furthest ahead, at index ${survivor.appliedIndex}:`,
  ...stepLines(steps),
];

/** Drops the advice to run `joingate doctor`, since that is the command that is running. */
function diagnosisLines({ remedy, ...finding }: Finding): string[] {
  const own = remedy.replace(/ [^.]*run: joingate doctor$/, '');
  return allFindingLines([{ ...finding, remedy: own }], 'Problem');
}

const reportLines = (list: MemberList, upgrade: UpgradeAdvice): string[] => [
  clusterLine(list),
  ...formerVoterLines(list),
  '',
  ...memberTable(list),
  '',
  // Beside a member that is down, advice would only distract.
  ...(upgrade.from === null ? [] : [`Upgrade: ${upgrade.message}`, '']),
  verdict(list),
  ...list.findings.flatMap((finding) => ['', ...diagnosisLines(finding)]),
  ...(list.recovery ? recoveryLines(list.recovery) : []),
];

const GATE_NOT_ASKED = 'The gate was not asked, so nothing here is about its settings or its CAs.';

export const command: CommandSpec = {
  name: 'doctor',
  summary: 'Say what is wrong, worst first, and how to fix it. Exits 3 if joins are blocked.',
  flags: [...READER_FLAGS, JSON_FLAG],
  example: 'joingate doctor --dir /etc/joingate',
  async run(flags: ReaderFlags, invocation) {
    try {
      const list = await readMembers(flags, invocation, { isThorough: true });
      const isOnNode = chosenNodeDir(flags, invocation.sourceOf) !== null;
      const upgrade = upgradeAdvice(list.members, list.kind);
      const lines = withEtcdctlHint(withGateHint(reportLines(list, upgrade), flags, invocation));
      invocation.report({ ...list, upgrade }, isOnNode ? [...lines, '', GATE_NOT_ASKED] : lines);
      return ['open', 'full'].includes(verdictOf(list.findings)) ? EXIT.done : EXIT.refused;
    } catch (error) {
      if (error instanceof GateUnreachable) {
        throw new Failure('timeout', error.message, {
          remedy:
            "To ask etcd with no gate running, give the gate's folder as --dir, or on a member its --node-dir.",
        });
      }
      // An unreachable cluster is a diagnosis, so it goes to stdout like any other.
      const isDiagnosis = error instanceof GateRefusal || error instanceof Refusal;
      if (!isDiagnosis || error.code !== 'ETCD_UNREACHABLE') throw error;
      invocation.report(explain(error).json, error.findings.flatMap(diagnosisLines));
      return EXIT.refused;
    }
  },
};

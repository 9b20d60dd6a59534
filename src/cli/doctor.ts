import { GateUnreachable } from '../client/errors.ts';
import type { MemberList, Recovery } from '../contract/members.ts';
import { isWarning } from '../core/codes.ts';
import { counted } from '../core/wording.ts';
import { Failure } from '../joiner/failure.ts';
import { clusterLine, memberLabel, memberTable } from './cluster-view.ts';
import type { Context } from './command.ts';
import { EXIT } from './failures.ts';
import { findingLines } from './output.ts';
import { withClient, type ClientFlags } from './reach-gate.ts';

function verdict({ findings, admitting }: MemberList): string {
  if (findings.length === 0) return 'Nothing is wrong. Nodes can join.';
  const warnings = findings.filter(({ code }) => isWarning(code)).length;
  if (admitting) return `Nodes can join. ${counted(warnings, 'warning')}:`;
  return `Joins are blocked by ${counted(findings.length - warnings, 'problem')}. Worst first:`;
}

const recoveryLines = ({ survivor, steps }: Recovery): string[] => [
  '',
  'Restart the dead members first: that loses nothing.',
  `Only if they are gone for good, recover from ${memberLabel(survivor)},`,
  `which is the furthest ahead, at index ${survivor.appliedIndex}:`,
  ...steps.flatMap(({ text, command }, index) => [
    `  ${index + 1}. ${text}`,
    ...(command === undefined ? [] : [`       ${command}`]),
  ]),
];

export async function run(flags: ClientFlags, context: Context): Promise<number> {
  const list = await withClient(flags, context, (client) => client.members()).catch(
    (error: unknown) => {
      if (!(error instanceof GateUnreachable)) throw error;
      throw new Failure('timeout', error.message, {
        remedy: "To ask etcd with no gate running, give the gate's folder as --dir.",
      });
    },
  );
  context.report(list, [
    clusterLine(list),
    '',
    ...memberTable(list),
    '',
    verdict(list),
    ...list.findings.flatMap((finding) => [
      '',
      ...findingLines(isWarning(finding.code) ? 'Warning' : 'Problem', finding),
    ]),
    ...(list.recovery ? recoveryLines(list.recovery) : []),
  ]);
  return list.admitting ? EXIT.done : EXIT.refused;
}

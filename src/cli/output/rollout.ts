import type { Rollout, RolloutStart } from '../../contract/rollout.ts';
import { printable } from '../../core/input.ts';
import { describeHalt } from '../../core/rollout-wording.ts';
import { counted } from '../../core/wording.ts';

export const differenceLines = (differences: RolloutStart['differences']): string[] =>
  differences.flatMap(({ member, settings, awaitingRestart }) => {
    const lines = [
      ...(settings?.map(
        ({ key, from, to }) => `${key}: ${from ?? '(not set)'} -> ${to ?? '(not set)'}`,
      ) ?? ['Its settings are unknown, since its sync has not reported them.']),
      ...awaitingRestart.map((file) => `${file} has changed since etcd started.`),
    ];
    const name = printable(member.name);
    return lines.length > 0
      ? [`${name}:`, ...lines.map((line) => `  ${printable(line)}`)]
      : [`${name}: no differences`];
  });

/** For a rollout that has ended. */
export function outcomeLines({ state, members, halt }: Rollout): string[] {
  const restarted = members.filter((member) => member.state === 'restarted').length;
  if (state === 'done')
    return [`The rollout is done. It restarted ${counted(restarted, 'member')}.`];
  const share = `${restarted} of ${counted(members.length, 'member')} had restarted.`;
  if (state !== 'halted' || !halt) return [`The rollout was aborted. ${share}`];
  const log = halt.log.map((line) => `    ${printable(line)}`);
  return [
    describeHalt(halt),
    ...(log.length > 0 ? ['The end of its log:', ...log] : []),
    `${share} Fix the cause, and start the rollout again.`,
  ];
}

import { label } from './cluster.ts';
import { printable } from './input.ts';
import type { Halt } from './rollout.ts';

export const describeHalt = ({ member, reason, isBack }: Halt): string =>
  `The rollout halted at ${label(member)}: ${printable(reason)} ${
    isBack
      ? 'It runs with its old configuration.'
      : 'It does not run with its old configuration either.'
  }`;

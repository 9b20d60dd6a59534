import type { Removal } from '../../contract/members.ts';
import { allFindingLines } from './print.ts';
import { memberLabel, quorumLine } from './tables.ts';

export const removalLines = (verb: string, { removed, quorum, warnings }: Removal): string[] => [
  `${verb} the ${removed.state} ${removed.role} ${memberLabel(removed)}.`,
  `Afterwards: ${quorumLine(quorum)}`,
  ...allFindingLines(warnings),
];

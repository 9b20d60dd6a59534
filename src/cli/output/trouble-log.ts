import type { Trouble } from '../../node/sync/watch.ts';
import type { Reporter } from '../../node/task.ts';
import { explain } from './failures.ts';
import { allFindingLines, gistOf } from './print.ts';

/** For a service's log: each trouble when it begins, and a line when the last has ended. */
export function troubleLog(reporter: Reporter): (trouble: Trouble) => void {
  let shown: Set<string> | null = null;
  return ({ warnings, errors }) => {
    const blocks = [
      ...errors.map((error) => explain(error).lines),
      ...warnings.map((warning) => allFindingLines([warning])),
    ];
    const fresh = blocks.filter((lines) => !shown?.has(gistOf(lines)));
    reporter.doing('');
    reporter.note(...fresh.flat());
    if (blocks.length === 0 && shown?.size !== 0) reporter.note('Up to date, and watching.');
    shown = new Set(blocks.map(gistOf));
  };
}

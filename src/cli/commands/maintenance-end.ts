import { end } from '../../node/maintenance/lock.ts';
import type { CommandSpec } from '../command.ts';
import { maintenanceFlags, type MaintenanceFlags } from '../maintenance-flags.ts';
import { withTarget } from '../maintenance-target.ts';
import { memberLabel } from '../output/tables.ts';
import { runTask } from '../run-task.ts';

export const command: CommandSpec = {
  name: 'maintenance end',
  summary: 'Wait until this member is healthy and has caught up, and release the lock.',
  flags: maintenanceFlags([
    { syntax: '--for <time>', help: 'ignored, so that begin and end can share their flags' },
    { syntax: '--force', help: 'as an operator, release it even if the member is not healthy' },
  ]),
  example: 'joingate maintenance end --node-dir /var/lib/joingate',
  async run(flags: MaintenanceFlags, invocation) {
    const result = await withTarget(flags, invocation, (find) =>
      runTask(flags, invocation, async (task) =>
        end(await find(task), { force: flags.force }, task),
      ),
    );
    const who = memberLabel(result.member);
    invocation.report(result, [
      result.changed
        ? `Ended the maintenance of ${who}, which is ${result.member.state}.`
        : `${who} is not in maintenance. Nothing was changed.`,
    ]);
  },
};

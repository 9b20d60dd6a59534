import { begin } from '../../node/maintenance/lock.ts';
import type { CommandSpec } from '../command.ts';
import {
  BEGIN_FLAGS,
  maintenanceFlags,
  readRequest,
  type MaintenanceFlags,
} from '../maintenance-flags.ts';
import { withTarget } from '../maintenance-target.ts';
import { memberLabel, toSecond } from '../output/tables.ts';
import { runTask } from '../run-task.ts';

export const command: CommandSpec = {
  name: 'maintenance begin',
  summary: 'Wait until this member may go down, and take the maintenance lock for it.',
  flags: maintenanceFlags(BEGIN_FLAGS),
  example: 'joingate maintenance begin --node-dir /var/lib/joingate && systemctl reboot',
  async run(flags: MaintenanceFlags, invocation) {
    const request = readRequest(flags, invocation);
    const result = await withTarget(flags, invocation, (find) =>
      runTask(flags, invocation, async (task) => begin(await find(task), request, task)),
    );
    const { member } = result;
    invocation.report(result, [
      `${memberLabel(member)} is in maintenance, and may go down. It is due back by ${toSecond(member.maintenance?.overdueAt ?? '')}.`,
    ]);
  },
};

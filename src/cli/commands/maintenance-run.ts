import { hostname } from 'node:os';
import { UsageError } from '../../core/input.ts';
import { environmentWithout } from '../../node/etcd-process.ts';
import { isShuttingDown } from '../../node/maintenance/host-state.ts';
import { begin, end } from '../../node/maintenance/lock.ts';
import { awaitOtherRuns, runCommand } from '../../node/maintenance/run-command.ts';
import type { CommandSpec } from '../command.ts';
import {
  BEGIN_FLAGS,
  maintenanceFlags,
  readRequest,
  type MaintenanceFlags,
} from '../maintenance-flags.ts';
import { withTarget } from '../maintenance-target.ts';
import { WithStatus } from '../output/failures.ts';
import { printNote } from '../output/print.ts';
import { runTask } from '../run-task.ts';

/** Without the `--`, a flag of the user's command could be taken for one of ours. */
function requireSeparated(words: readonly string[]): void {
  if (words[0] && process.argv.at(-words.length - 1) === '--') return;
  throw new UsageError('Give the command last, after --.');
}

export const command: CommandSpec = {
  name: 'maintenance run',
  argument: { syntax: '<command...>', help: 'after --: what to run, with no shell' },
  summary: 'Begin a maintenance, run a command, and end it. Safe to start on all hosts at once.',
  flags: maintenanceFlags(BEGIN_FLAGS),
  example:
    'joingate maintenance run --node-dir /var/lib/joingate -- systemctl restart joingate-etcd',
  async run(flags: MaintenanceFlags, invocation) {
    requireSeparated(invocation.args);
    const owner = `run on ${hostname()}`;
    const request = { ...readRequest(flags, invocation), owner };
    let status = 0;
    return withTarget(flags, invocation, async (find) => {
      const { target, member } = await runTask(flags, invocation, async (task) => {
        const target = await find(task);
        await awaitOtherRuns(target.memberId, task);
        return { target, ...(await begin(target, request, task)) };
      });
      printNote([`${target.name} is in maintenance.`]);
      const env = environmentWithout(null);
      const ran = await runCommand(invocation.args, { env, keepsStdoutFree: flags.json === true });
      status = ran.status;
      if (status !== 0)
        printNote([`Error: ${ran.problem ?? `The command exited with ${status}.`}`]);

      // During a shutdown etcd is still healthy, so `end` would release the lock just before it stops.
      if (await isShuttingDown()) {
        printNote([`This host is shutting down, so ${target.name} stays in maintenance.`]);
        invocation.report({ changed: true, member, status }, []);
        return status;
      }
      const ended = await runTask(flags, invocation, async (task) =>
        end(await find(task), { owner }, task),
      );
      printNote([
        ended.changed
          ? `${target.name} is healthy, and its maintenance has ended.`
          : `Warning: The maintenance of ${target.name} had ended already. Somebody else ended it while the command ran, or a reply from the gate was lost.`,
      ]);
      invocation.report({ ...ended, changed: true, status }, []);
      return status;
    }).catch((error: unknown) => {
      throw status === 0 ? error : new WithStatus(error, status);
    });
  },
};

import { setTimeout as sleep } from 'node:timers/promises';
import type { GateClient } from '../../client/gate-client.ts';
import type { Rollout } from '../../contract/rollout.ts';
import { printable, UsageError } from '../../core/input.ts';
import { Failure } from '../../node/failure.ts';
import { retry } from '../../node/retry.ts';
import type { Task } from '../../node/task.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import { EXIT } from '../output/failures.ts';
import { differenceLines, outcomeLines } from '../output/rollout.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

const POLL_MS = 100;
/** A replica's answer may be a moment old, and so still be about the rollout before. */
const MAX_MISSES = 30;

interface Flags extends ClientFlags {
  dryRun?: boolean;
  wait?: boolean;
  abort?: boolean;
  force?: boolean;
  timeout: string;
}

async function follow(client: GateClient, started: Rollout, task: Task): Promise<Rollout> {
  const { reporter, signal } = task;
  const shown = new Set<string>();
  let misses = 0;
  for (let rollout = started; ;) {
    for (const [index, { id, name, state }] of rollout.members.entries()) {
      if (state !== 'restarted' || shown.has(id)) continue;
      shown.add(id);
      reporter.note(`Restarted ${printable(name)} (${index + 1} of ${rollout.members.length}).`);
    }
    if (rollout.state !== 'running') return rollout;
    const current = rollout.members.find(({ state }) => state === 'restarting');
    reporter.waiting(rollout.findings);
    if (current) reporter.progress(`Restarting ${current.name}`);
    await sleep(POLL_MS);
    const { rollout: latest } = await retry(task, () => client.rollout({ signal })).catch(
      (error: unknown) => {
        if (error instanceof Failure)
          error.notes.push(
            'The rollout goes on. To give it up, run:',
            '    joingate rollout --abort',
          );
        throw error;
      },
    );
    if (latest?.id === started.id) {
      [rollout, misses] = [latest, 0];
    } else if (++misses > MAX_MISSES) {
      throw new Failure('local', 'This rollout has ended, and the gate no longer has its record.', {
        remedy: 'To see how it ended, run: joingate events',
      });
    }
  }
}

async function start(client: GateClient, flags: Flags, invocation: Invocation): Promise<number> {
  const { dryRun, force, wait } = flags;
  return runTask(flags, invocation, async (task) => {
    const started = await client.startRollout({ dryRun, force, signal: task.signal });
    const differences = differenceLines(started.differences);
    if (dryRun || !wait) {
      task.reporter.warn(started.rollout.findings);
      const begun = started.changed
        ? 'The rollout has started.'
        : 'The same rollout is already running.';
      const last = dryRun ? 'A rollout would restart each of these, the leader last.' : begun;
      invocation.report({ ...started, ...(dryRun && { dryRun }) }, [...differences, last]);
      return EXIT.done;
    }
    task.reporter.note(...differences);
    const rollout = await follow(client, started.rollout, task);
    task.reporter.doing('');
    invocation.report({ ...started, rollout }, outcomeLines(rollout));
    return rollout.state === 'done' ? EXIT.done : EXIT.local;
  });
}

export const command: CommandSpec = {
  name: 'rollout',
  summary: "Restart every member in turn, with the gate's settings and CAs.",
  flags: [
    ...CLIENT_FLAGS,
    { syntax: '--dry-run', help: 'show what differs on each member' },
    { syntax: '--wait', help: 'show the progress, and exit 0 only once it is done' },
    { syntax: '--abort', help: 'give up the rollout that is running or halted' },
    {
      syntax: '--force',
      help: 'go on although a cluster of one or two voters stops at each restart',
    },
    timeoutFlag('30m', 'how long --wait waits'),
    JSON_FLAG,
  ],
  example: 'joingate rollout --dir /etc/joingate --wait',
  async run(flags: Flags, invocation) {
    if (flags.abort && [flags.dryRun, flags.wait, flags.force].some(Boolean))
      throw new UsageError('--abort takes none of --dry-run, --wait and --force. Give it alone.');
    return withClient(flags, invocation, async (client) => {
      if (!flags.abort) return start(client, flags, invocation);
      const aborted = await client.abortRollout();
      const { changed, rollout } = aborted;
      const nothing = ['No rollout is running or halted. Nothing was changed.'];
      invocation.report(aborted, changed && rollout ? outcomeLines(rollout) : nothing);
      return EXIT.done;
    });
  },
};

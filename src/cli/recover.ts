/** The work of the `recover` command, apart from its flags, so that `--help` does not load it. */

import { hostname } from 'node:os';
import { resolve } from 'node:path';
import {
  distributionSteps,
  isDistribution,
  type Distribution,
} from '../core/distribution-recovery.ts';
import { shellWord, UsageError } from '../core/input.ts';
import { ownAddressAmong } from '../node/host.ts';
import type { LocalGate } from '../node/local-gate.ts';
import { PROGRESS_FILE } from '../node/recovery/progress.ts';
import { recover, type Preview } from '../node/recovery/recover.ts';
import { Failure } from '../node/failure.ts';
import type { Task } from '../node/task.ts';
import { askYesOrNo } from './ask.ts';
import type { Invocation } from './command.ts';
import {
  describeNode,
  labelOf,
  readNodeOptions,
  readOverrides,
  type NodeFlags,
} from './node-flags.ts';
import { EXIT } from './output/failures.ts';
import { stepLines } from './output/print.ts';
import { nextSteps, previewLines } from './output/recovery.ts';
import { addEndpoint } from './recovery-endpoints.ts';
import { runTask } from './run-task.ts';

export interface RecoverFlags extends Omit<NodeFlags, 'nodeDir'> {
  dir: string;
  nodeDir?: string;
  snapshot?: string;
  dryRun?: boolean;
  force?: boolean;
  yes?: boolean;
}

/** A peer URL comes first, since an endpoint is often loopback on these hosts. */
async function ownAddress(gate: LocalGate): Promise<string> {
  const { survivors } = await gate.probeForLife([]);
  const peerUrls = survivors.flatMap(({ members }) => members.flatMap((m) => m.peerUrls));
  return (await ownAddressAmong([...peerUrls, ...gate.endpoints])) ?? 'THIS_HOSTS_IP';
}

async function printSteps(
  kind: Distribution,
  flags: RecoverFlags,
  gate: LocalGate,
  invocation: Invocation,
): Promise<number> {
  const { name = hostname(), address = await ownAddress(gate) } = readOverrides(flags, invocation);
  const steps = distributionSteps(
    kind,
    { name, address },
    flags.snapshot && resolve(flags.snapshot),
  );
  invocation.report({ changed: false, kind, steps }, [
    `${kind} runs this cluster's etcd, so nothing was changed.`,
    'Restart the dead members first: that loses nothing. Only if they are gone for good:',
    ...stepLines(steps),
  ]);
  return flags.dryRun ? EXIT.done : EXIT.refused;
}

async function confirm(lines: string[], { yes }: RecoverFlags, task: Task): Promise<void> {
  task.reporter.doing('');
  task.reporter.note(...lines);
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new UsageError(
      'Nothing was changed, as there is no terminal to ask on. To go ahead, add --yes.',
    );
  }
  if (!(await askYesOrNo('Recover?', task.signal)))
    throw new Failure('local', 'Cancelled. Nothing was changed.');
}

export async function runRecover(
  flags: RecoverFlags,
  gate: LocalGate,
  invocation: Invocation,
): Promise<number> {
  if (isDistribution(gate.kind)) return printSteps(gate.kind, flags, gate, invocation);
  const { nodeDir, snapshot, dryRun = false, force = false } = flags;
  if (nodeDir === undefined)
    throw new UsageError('--node-dir is missing. Give it, or set JOINGATE_NODE_DIR.');
  // An unset shell variable must not turn a restore into a recovery from the node's own data.
  if (snapshot === '') throw new UsageError('--snapshot is empty. Give a file.');
  const options = await readNodeOptions({ ...flags, nodeDir }, invocation);
  const snapshotPath = snapshot === undefined ? null : resolve(snapshot);
  const describe = (preview: Preview): string[] =>
    previewLines(preview, snapshotPath ?? 'its own data');

  const result = await runTask(flags, invocation, (task) =>
    recover(
      {
        ...options,
        snapshotPath,
        dryRun,
        force,
        confirm: (p) => confirm(describe(p), flags, task),
      },
      gate,
      task,
    ),
  );
  if (result.kind === 'unfinished') {
    const { clusterId } = result.progress;
    invocation.report({ changed: false, dryRun, clusterId }, [
      `The data of the new cluster ${clusterId} is in place. Without --dry-run, this starts and records it.`,
    ]);
    return EXIT.done;
  }
  const node = result.kind === 'preview' ? result.node : result.record.node;
  const added = await addEndpoint(flags.dir, gate.endpoints, node, { dryRun });
  const endpoints = added?.endpoints ?? gate.endpoints;
  if (result.kind === 'preview') {
    const { losses, tool } = result;
    invocation.report(
      {
        changed: false,
        dryRun,
        address: node.address,
        losses,
        revisionBumped: tool.bumpNeeds === null,
        endpoints,
      },
      [...describe(result), ...(added ? [`  ${added.advice}`] : []), 'Nothing was changed.'],
    );
    return EXIT.done;
  }

  const { record, progress, aside } = result;
  const isNew = result.kind === 'recovered';
  const steps = nextSteps(progress, flags.dir, added?.advice);
  const outcome = isNew
    ? [`Recovered: ${labelOf(record)} is the only voter of the new cluster ${record.clusterId}.`]
    : [
        `This recovery has been made already: ${labelOf(record)} is a voter of cluster ${record.clusterId}.`,
        `To make it a second time, first delete ${shellWord(resolve(nodeDir, PROGRESS_FILE))}.`,
      ];
  invocation.report(
    {
      ...describeNode(record, options.folder),
      changed: isNew || added?.isSaved === true,
      formerClusterIds: progress.former.map(({ clusterId }) => clusterId),
      revision: progress.revision,
      revisionBumped: progress.isRevisionBumped,
      aside,
      endpoints,
      steps,
    },
    [...outcome, 'What is left to do:', ...stepLines(steps)],
  );
  return EXIT.done;
}

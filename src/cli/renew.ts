import { isoTime, parseDuration } from '../core/durations.ts';
import { relocated } from '../joiner/identity.ts';
import { NodeFolder } from '../joiner/node-folder.ts';
import { requireOwnAddress } from '../joiner/ports.ts';
import type { Voter } from '../joiner/promotion.ts';
import { renewLocally, renewThrough, requireMember, type Renewal } from '../joiner/renew.ts';
import type { Context } from './command.ts';
import { describeNode, labelOf, readWishes, type NodeFlags } from './node-flags.ts';
import { printNote, toSecond, warningLines } from './output.ts';
import { withLink, withLocalGate, type ClientFlags } from './reach-gate.ts';
import { runTask } from './task.ts';

interface Flags extends NodeFlags, ClientFlags {
  ifExpiring?: string;
}

const renew = (renewal: Renewal, flags: Flags, context: Context): Promise<Voter> =>
  runTask(flags, context, (task) =>
    flags.dir === undefined
      ? withLink(flags, context, async (link) =>
          renewThrough(await link.asMember(renewal.record), renewal, task),
        )
      : withLocalGate(flags.dir, context, (gate) => renewLocally(gate, renewal, task)),
  );

export async function run(flags: Flags, context: Context): Promise<void> {
  const dueWithinMs = context.parse('ifExpiring', flags.ifExpiring, parseDuration) ?? Infinity;
  const wishes = readWishes(flags, context);
  const folder = new NodeFolder(flags.nodeDir);
  const report = ({ record, warnings }: Voter, renewed: boolean, ...more: string[]): void => {
    const expiresAt = isoTime(folder.certificatesEndAt());
    const verdict = renewed ? 'Renewed' : 'Not due';
    printNote(warningLines(warnings));
    context.report({ ...describeNode(record, folder), renewed, expiresAt, warnings }, [
      `${verdict}: the certificates of ${labelOf(record)} last until ${toSecond(expiresAt)}.`,
      ...more,
    ]);
  };

  await folder.exclusively(async () => {
    const record = requireMember(folder);
    const node = relocated(record.node, wishes);
    const isMove = (['address', 'listenAddress'] as const).some(
      (at) => node[at] !== record.node[at],
    );
    const hasSameSans = node.sans.join() === record.node.sans.join();
    if (isMove) await requireOwnAddress(node);
    else if (hasSameSans && folder.certificatesEndAt() - Date.now() > dueWithinMs) {
      report({ record, warnings: [] }, false);
      return;
    }
    const keys = await context.wiring.nodeKeys();
    const renewed = await renew({ folder, keys, record, node }, flags, context);
    report(renewed, true, ...(isMove ? [`It is now at ${node.address}. Start its etcd.`] : []));
  });
}

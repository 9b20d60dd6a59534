// The machines of a group come and go with no operator.
import { leave } from '../../../src/services/members/leave.ts';
import { join } from './joining.js';
import { persist, stopEtcd, takeSettledNode, waitTimeout } from './node.js';
import { enrol, loseHost } from './repair.js';

/** A voter's host is lost, and its successor has another name and address. */
export async function replaceWithSpare(world) {
  if (!loseHost(world, takeSettledNode(world))) return;
  await world.sleep(0, 2000);
  await join(world, world.newNode(), { replaceDead: true });
  world.count('spares that joined');
}

/** As `joingate leave` does, it stops its etcd only once it has heard that it is no member. */
export async function leaveCluster(world) {
  const node = takeSettledNode(world);
  if (node && !node.grant) await enrol(world, node);
  if (!node?.grant) return;
  const { name, grant, memberId } = node;
  const { answer, refusal } = await persist(world, () => {
    const wait = waitTimeout(world);
    const run = ({ components }) => leave(components, { grant, dryRun: false, waitTimeout: wait });
    return world.fleet.ask({ kind: 'leave', by: name, node, memberId, ...wait, run });
  });
  if (!answer && refusal.code !== 'NODE_REMOVED') return;
  world.count('nodes that left');
  stopEtcd(world, node);
}

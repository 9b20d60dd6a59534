// A cluster's first round: its founders start together, and some are late, killed, wiped or absent.
import { existsSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until.js';
import { Violation } from './checks.js';

/** What the command has said when it is killed. */
const KILL_AFTER = ['Asking to found', 'Started etcd', 'Waiting for the cluster'];
const KILL_DELAYS_MS = [0, 20, 100, 400, 1000];

function noteFault(site, fault, detail) {
  site.diary.count(`fault: ${fault}`);
  site.diary.note(`${fault} (${detail})`);
}

/** Kills a founder's command at a step that the seed draws. Gives a description of that step. */
async function interrupt(site, node, flags, { cue, delayMs }) {
  const command = site.launchJoin(node, flags);
  let hasEnded = false;
  const ending = command.done.finally(() => (hasEnded = true));
  await until(() => hasEnded || command.stderr.includes(cue), { everyMs: 2, timeoutMs: 100_000 });
  await sleep(delayMs);
  command.kill('SIGKILL');
  await ending;
  return `${node.name}, ${delayMs} ms after "${cue}"`;
}

const drawStep = (random) => ({
  cue: random.pick(KILL_AFTER),
  delayMs: random.pick(KILL_DELAYS_MS),
});

/** What happens to a founder before it runs `join` to the end. */
const FATES = {
  async prompt() {},

  async late(site, node) {
    noteFault(site, 'a founder is late', node.name);
    await sleep(4000);
  },

  async killed(site, node, flags, step) {
    noteFault(site, "kill a founder's command", await interrupt(site, node, flags, step));
  },

  async poweredOff(site, node, flags, step) {
    noteFault(site, 'power a founder off', await interrupt(site, node, flags, step));
    await node.powerOff();
  },
};

async function wipe(site, node) {
  await site.discard(node);
  return site.newNode({ name: node.name, host: node.host });
}

async function killReplica(site, replica, delayMs) {
  await sleep(delayMs);
  await replica.daemon.kill();
  noteFault(site, 'kill a replica during a founding', replica.name);
  await sleep(1500);
  site.startReplica(replica);
}

/** Founds the cluster. Gives the function that ends the round, once the checks run. */
export async function foundTogether(site, random) {
  const nodes = [];
  for (let left = random.pick([3, 3, 5]); left > 0; left--) nodes.push(await site.newNode());
  site.diary.note(`== Found a cluster of ${nodes.length} together`);
  await site.startGate(nodes);
  const list = nodes.map(({ name, host }) => `${name}=${host.address}`).join();
  const [token, otherToken] = await Promise.all([1, 2].map(() => site.mint('--founders', list)));
  const flags = ['--token', token];

  // While it is alone it has never voted, so it may found again.
  if (random.chance(0.3)) {
    const when = await interrupt(site, nodes[0], flags, { cue: 'Awaited', delayMs: 0 });
    noteFault(site, 'wipe a founder that is alone', when);
    nodes[0] = await wipe(site, nodes[0]);
    site.voters = [...nodes];
  }
  const lost = random.pick(nodes);
  const isAbsent = random.chance(0.4);
  const coming = nodes.filter((node) => !isAbsent || node !== lost);
  const lives = coming.map(async (node) => {
    await random.pick(Object.values(FATES))(site, node, flags, drawStep(random));
    await site.join(node, flags);
  });
  const dying = killReplica(site, random.pick(site.replicas), random.between(0, 3000));
  await Promise.all([...lives, dying]);
  site.voters = coming;

  return async (checks) => {
    await checks.quorumHolds();
    noteFault(site, isAbsent ? 'a founder never comes' : 'wipe a founder that votes', lost.name);
    const successor = await wipe(site, lost);
    for (const used of isAbsent ? [otherToken] : [otherToken, token]) {
      await expectRefusal(site, successor, used);
    }
    await site.join(successor, ['--replace']);
    site.voters.push(successor);
    await checks.comesToRest();
    site.diary.count('operation: found together');
  };
}

/** Rule 19. */
export async function expectRefusal(site, node, token) {
  const { stderr } = await site.launchJoin(node, ['--token', token]).done;
  const hasWritten = existsSync(node.dir) && readdirSync(node.dir).length > 0;
  if (hasWritten || !stderr.includes('[ALREADY_FOUNDED]')) {
    throw new Violation('founding', `${node.name} was not refused beside the cluster:\n${stderr}`);
  }
  site.diary.count('founding tokens refused');
}

// What users do to a cluster. `prepare` does what comes before the faults, and gives:
//   run      the commands, to their end
//   joiner   the new node, if its command and etcd may be struck
//   subject  the voter that is leaving or moving, which no fault strikes
//   silent   a voter that it has frozen itself
//   spare    how many more voters may fail, in each membership that it passes through
//   killsAtMaintenance  whether a replica is killed as soon as the maintenance lock is held
import { until } from '../support/until.js';
import { Violation } from './checks.js';
import { MAINTENANCE } from './maintenance.js';
import { ROLLOUTS } from './rollout.js';

const MAX_VOTERS = 5;
const tolerance = (voters) => Math.floor((voters - 1) / 2);

async function enlist(site, node, flags) {
  await site.join(node, flags);
  site.voters.push(node);
  site.diary.count('joins');
}

async function expel(site, node, flags = []) {
  await site.insist(
    `The removal of ${node.name}`,
    () => site.operate('members', 'remove', node.id, ...flags),
    // If an earlier run removed the member but lost the answer, this one finds no such member.
    ({ code, stderr }) => code === 0 || stderr.includes('matches no member'),
  );
  await site.discard(node);
}

const growing = (count) => ({
  weight: count === 1 ? 6 : 3,
  fits: (voters) => voters + count <= MAX_VOTERS,
  async prepare(site) {
    const nodes = [];
    while (nodes.length < count) nodes.push(await site.newNode());
    return {
      joiner: nodes[0],
      spare: tolerance(site.voters.length),
      run: () => Promise.all(nodes.map((node) => enlist(site, node))),
    };
  },
});

/** A voter dies for good, and `repair` gives the rest of the operation. */
const afterDeath = (weight, repair) => ({
  weight,
  fits: (voters) => voters >= 3,
  async prepare(site, random) {
    const subject = random.pick(site.voters);
    const spare = tolerance(site.voters.length) - 1;
    await subject.powerOff();
    return { subject, spare, ...(await repair(site, subject)) };
  },
});

const replacing = (inherit) =>
  afterDeath(2, async (site, dead) => {
    await site.discard(dead);
    const joiner = await site.newNode(inherit(dead));
    return { joiner, run: () => enlist(site, joiner, ['--replace']) };
  });

export const OPERATIONS = {
  join: growing(1),
  'join two at once': growing(2),
  'replace at the same address': replacing(({ host }) => ({ host })),
  'replace under the same name': replacing(({ name }) => ({ name })),
  'replace a reinstalled node': replacing(({ name, host }) => ({ name, host })),
  'remove a dead voter': afterDeath(1, (site, dead) => ({ run: () => expel(site, dead) })),

  ...MAINTENANCE,
  ...ROLLOUTS,

  move: afterDeath(3, async (site, node) => {
    node.moveTo(await site.network.addHost());
    return { run: () => site.join(node) };
  }),

  'remove a live voter': {
    weight: 3,
    fits: (voters) => voters >= 2,
    prepare(site, random) {
      const subject = random.pick(site.voters);
      const spare = tolerance(site.voters.length - 1);
      return { subject, spare, run: () => expel(site, subject, ['--force']) };
    },
  },

  'abandon a join': {
    weight: 1,
    fits: (voters) => voters < MAX_VOTERS,
    async prepare(site) {
      const node = await site.newNode();
      async function run() {
        const command = site.launchJoin(node, ['--start', 'true']);
        await until(() => command.stderr.includes('Admitted'), { timeoutMs: 100_000 });
        await site.discard(node);
      }
      return { spare: tolerance(site.voters.length), run };
    },
  },

  // etcd 3.5 would allow this removal, and then have no quorum.
  'remove a voter that the quorum needs': {
    weight: 2,
    fits: (voters) => voters === 3,
    async prepare(site, random, checks) {
      const subject = random.pick(site.voters);
      const silent = random.pick(site.voters.filter((node) => node !== subject));
      await silent.etcd.freeze();
      async function run() {
        await site.insist(
          `The forced removal of ${subject.name}`,
          () => site.operate('members', 'remove', subject.id, '--force'),
          ({ code, stderr }) => {
            if (code === 0) throw new Violation('quorum', `${subject.name} was removed.`);
            return stderr.includes('QUORUM_AT_RISK');
          },
        );
        await checks.quorumHolds();
        silent.etcd.thaw();
      }
      return { subject, silent, spare: 0, run };
    },
  },
};

// Operations under the maintenance lock (rules 12 and 13), as operations.js describes them.
import { Violation } from './checks.js';

const maintain = (site, verb, node) =>
  site.insist(`The maintenance ${verb} of ${node.name}`, () =>
    site.operate('maintenance', verb, '--node-dir', node.dir, '--timeout', '90s'),
  );

export const MAINTENANCE = {
  'reboot every voter at once': {
    weight: 2,
    fits: (voters) => voters >= 3,
    prepare(site, _random, checks) {
      let holder = null;
      async function reboot(node) {
        await maintain(site, 'begin', node);
        if (holder) {
          throw new Violation(
            'maintenance',
            `${node.name} may go down, and so may ${holder.name}.`,
          );
        }
        holder = node;
        await node.etcd.kill();
        await checks.quorumHolds();
        await site.join(node);
        holder = null;
        await maintain(site, 'end', node);
      }
      return {
        spare: 0,
        killsAtMaintenance: true,
        run: () => Promise.all(site.voters.map(reboot)),
      };
    },
  },

  'remove and replace beside a maintenance': {
    weight: 1,
    fits: (voters) => voters === 3,
    async prepare(site, random, checks) {
      const subject = random.pick(site.voters);
      const other = random.pick(site.voters.filter((node) => node !== subject));
      const spare = await site.newNode();
      const isRefused = (what, command, code) =>
        site.insist(what, command, (outcome) => {
          if (outcome.code === 0) throw new Violation('maintenance', `${what} was allowed.`);
          return outcome.stderr.includes(code);
        });
      async function run() {
        await maintain(site, 'begin', subject);
        await isRefused(
          `The forced removal of ${other.name}`,
          () => site.operate('members', 'remove', other.id, '--force'),
          'QUORUM_AT_RISK',
        );
        await subject.etcd.kill();
        // It waits for well over the site's --replace-after.
        await isRefused(
          `The replacement of ${subject.name}`,
          () => site.launchJoin(spare, ['--replace-dead', '--timeout', '8s']).done,
          'MAINTENANCE_IN_PROGRESS',
        );
        await site.discard(spare);
        await checks.quorumHolds();
        await site.join(subject);
        await maintain(site, 'end', subject);
      }
      return { subject, spare: 0, killsAtMaintenance: true, run };
    },
  },
};

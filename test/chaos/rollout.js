// Rollouts (rule 18), as operations.js describes them. Each voter runs `sync --watch` meanwhile.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { START_ETCD, STOP_ETCD } from '../support/cli.js';
import { until } from '../support/until.js';
import { Violation } from './checks.js';

const broken = (message) => new Violation('rollout', message);
const configOf = ({ dir }) => readFileSync(join(dir, 'etcd.yaml'), 'utf8');

/** The start command fails while `etcd.yaml` has this line, as etcd would with a bad value. */
const BAD = 'snapshot-count: 666';
const START = `if grep -qx '${BAD}' "$JOINGATE_ETCD_CONFIG"; then echo unusable; exit 1; fi; ${START_ETCD}`;

function rollingOut(isBad) {
  return {
    weight: 1,
    fits: (voters) => voters >= 3,
    prepare(site, random, checks) {
      const line = isBad ? BAD : `snapshot-count: ${random.between(1000, 100_000)}`;
      const { voters } = site;
      const before = voters.map((node) => ({ pid: node.etcd.pid, config: configOf(node) }));
      const sync = (node) => site.launchSync(node, ['--start', START, '--stop', STOP_ETCD]);
      const killsSync = random.chance(0.5);

      async function run() {
        const watches = voters.map(sync);
        let outcome;
        let mostDown = 0;
        const down = () => voters.filter(({ etcd }) => !etcd.running);
        const counting = setInterval(() => (mostDown = Math.max(mostDown, down().length)), 20);
        async function killSync() {
          const [node] = await until(() => (outcome || down().length > 0) && down(), {
            timeoutMs: 120_000,
          });
          if (!node) return;
          site.diary.count('fault: kill sync in its turn');
          const index = voters.indexOf(node);
          watches[index].kill('SIGKILL');
          await watches[index].done;
          watches[index] = sync(node);
        }
        const roll = () =>
          site.insist(
            'The rollout',
            async () => (outcome = await site.rollOut(`etcdConfig:\n  ${line}\n`)),
            ({ stdout }) => /The rollout (is done|halted)/.test(stdout),
          );
        try {
          await Promise.all([roll(), killsSync && killSync()]);
          await checks.comesToRest();
        } finally {
          clearInterval(counting);
          for (const watch of watches) watch.kill('SIGKILL');
        }

        if (mostDown > 1) throw broken(`${mostDown} voters were down at once.`);
        const restarted = voters.filter((node, index) => node.etcd.pid !== before[index].pid);
        if (!isBad) {
          const has = restarted.filter((node) => configOf(node).split('\n').includes(line));
          if (has.length < voters.length) throw broken(`A voter lacks ${line}: ${outcome.stdout}`);
          return;
        }
        if (outcome.code !== 1 || !outcome.stdout.includes('unusable'))
          throw broken(`It did not say why it halted: ${outcome.stdout}`);
        if (restarted.length > 1) throw broken('It went on past a member that did not come back.');
        if (voters.some((node, index) => configOf(node) !== before[index].config))
          throw broken('A voter did not get its old configuration again.');
      }
      return { spare: 0, killsAtMaintenance: true, run };
    },
  };
}

export const ROLLOUTS = {
  'roll out a setting': rollingOut(false),
  'roll out a bad setting': rollingOut(true),
};

import { join } from 'node:path';
import { DIST } from '../../scripts/lib/paths.js';
import { succeeded } from '../../test/support/processes.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { ratio, repeat, spread, timed } from '../stats.js';

const COLD_CALL = `
const { handler } = await import(process.argv[1]);
const headers = { authorization: 'Bearer ' + process.env.JOINGATE_TOKEN };
const { statusCode } = await handler({ httpMethod: 'GET', path: '/v1/members', headers });
process.exit(statusCode === 200 ? 0 : 1);`;

export const startup = ({ runs = 15 }, { row }) =>
  onStage(1, async (stage) => {
    const cluster = await found(stage);
    const env = { JOINGATE_DIR: cluster.dir, JOINGATE_TOKEN: cluster.env.JOINGATE_TOKEN };
    const node = (...args) =>
      timed(() => succeeded(stage.nodes[0].run(process.execPath, args, { env })));
    const rounds = await repeat(runs, async () => {
      cluster.gate.kill('SIGKILL');
      await cluster.gate.done;
      return {
        bare: await node('-e', ''),
        cold: await node('--input-type=module', '-e', COLD_CALL, join(DIST, 'lambda.js')),
        ready: await timed(cluster.serve),
      };
    });
    const [bare, cold, ready] = ['bare', 'cold', 'ready'].map((key) =>
      rounds.map((round) => round[key]),
    );
    row("node -e ''", spread(bare));
    row('joingate serve, start to ready', `${spread(ready)}; ${ratio(ready, bare)} times that`);
    row(
      'A cold function, to its first /v1/members',
      `${spread(cold)}; ${ratio(cold, bare)} times that`,
    );
  });

// Founds a real cluster on loopback through the gate, repairs it, and recovers it.
import { parseArgs } from 'node:util';
import { openStage } from './lib/demo-stage.js';
import { getEtcd } from './lib/get-etcd.js';
import { claimLoopbackBlock } from './lib/loopback.js';

const REFUSED = 3;

async function play(stage) {
  const block = await claimLoopbackBlock();
  const founders = { ash: block.next(), birch: block.next(), cedar: block.next() };
  const { ash, cedar } = founders;
  const node = (name, address) => `--node-dir ${name} --name ${name} --address ${address}`;
  const asJoiner = '--token-file join.token';
  const asOperator = '--token-file operator.token';
  stage.set('JOINGATE_SERVER', `https://${ash}:9345`);

  stage.heading('Start the gate. There is no cluster yet');
  const endpoints = Object.values(founders).map((address) => `https://${address}:2379`);
  await stage.run(`joingate init --dir gate --endpoints ${endpoints} --tls-san ${ash}`);
  stage.serve(`joingate serve --dir gate --listen ${ash}:9345`);
  await stage.run('joingate token create --dir gate --allow-replace > join.token');
  await stage.run('joingate token create --dir gate --role operator > operator.token');

  stage.heading('Three hosts run the same command, and found a cluster together');
  const list = Object.entries(founders).map(([name, address]) => `${name}=${address}`);
  await stage.run(`joingate token create --dir gate --founders ${list} > founding.token`);
  await stage.runAtOnce(
    Object.keys(founders).map(
      (name) =>
        `joingate join --token-file founding.token --node-dir ${name} --name ${name} --timeout 1m`,
    ),
  );
  await stage.run(`joingate members ${asOperator}`);

  stage.heading('cedar dies');
  await stage.run('kill -KILL $(cat cedar/etcd.yaml.pid)');

  stage.heading('Its host is reinstalled as dune. etcd would say only "unhealthy cluster"');
  const joinDune = `joingate join ${asJoiner} ${node('dune', cedar)} --timeout 1m`;
  await stage.run(joinDune, REFUSED);

  stage.heading('Do as the refusal says. dune is a learner until it has proved itself');
  await stage.run(`${joinDune} --replace`);

  stage.heading("Each member syncs, and then refuses cedar's certificates. A service does this");
  await stage.runAtOnce(['ash', 'birch', 'dune'].map((name) => `joingate sync --node-dir ${name}`));
  await stage.run(`joingate members ${asOperator}`);

  stage.heading('The worst day: two of the three die, and the quorum with them');
  await stage.run('kill -KILL $(cat birch/etcd.yaml.pid dune/etcd.yaml.pid)');
  await stage.run('joingate doctor --dir gate', REFUSED);

  stage.heading('Recover from the survivor');
  const stop = `--stop 'kill $(cat ash/etcd.yaml.pid)'`;
  await stage.run(`joingate recover --dir gate --node-dir ash ${stop} --yes --timeout 1m`);

  stage.heading('The other two boot again. They hear of the recovery, and come back with no token');
  await stage.run('joingate join --node-dir birch --timeout 1m');
  await stage.run('joingate join --node-dir dune --timeout 1m');
  await stage.run(`joingate members ${asOperator}`);

  return [
    `joingate doctor ${asOperator}`,
    `joingate events ${asOperator}`,
    `joingate join ${asJoiner} ${node('elm', block.next())}`,
    `joingate members remove birch --dry-run --force ${asOperator}`,
  ];
}

async function main() {
  const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
  const etcd = await getEtcd({ say: console.log });
  console.log(`Using etcd ${etcd.version}: ${etcd.etcd}`);
  const stage = openStage(etcd);
  try {
    const thingsToTry = await play(stage);
    if (keep) return await stage.keep(thingsToTry);
  } catch (error) {
    await stage.close();
    throw error;
  }
  await stage.close();
  console.log('\nAll stopped and removed. To keep it running: npm run demo -- --keep');
}

await main().catch((error) => {
  console.error(`\nThe demo failed: ${error.message}`);
  process.exitCode = 1;
});

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { etcdOf } from '../../test/support/cli.js';
import { connect } from '../../test/support/outsider.js';
import { until } from '../../test/support/until.js';
import { startWriter } from '../../test/support/writer.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { spread, timed } from '../stats.js';

/** Longer than etcd's 5 s window, so that each fault strikes a cluster at rest. */
const REST_MS = 5500;

/** Three voters and a spare host. */
async function threeVoters(stage) {
  const cluster = await found(stage);
  const voters = stage.nodes.slice(0, 3);
  for (const node of voters.slice(1)) await cluster.join(node);
  const atRest = async () => {
    await until(async () => (await cluster.call('GET', '/v1/members')).body.admitting);
    const { members } = (await cluster.call('GET', '/v1/members')).body;
    await sleep(REST_MS);
    const { id, nodeName } = members.find(({ isLeader }) => isLeader);
    const leader = voters.find(({ name }) => name === nodeName);
    return { leader, leaderId: id, followers: voters.filter((node) => node !== leader) };
  };
  return { ...cluster, atRest };
}

async function oneRound(stage, note) {
  const cluster = await threeVoters(stage);
  const spare = stage.nodes[3];
  const { name, address } = spare;

  /** Asks in three ways, each of which must name the member. */
  async function nameTheCause(situation, member) {
    const names = (text) => assert.match(text, new RegExp(`${member.name}-`), situation);
    const request = async (...args) =>
      names(JSON.stringify((await cluster.call(...args)).body.findings));
    note(
      `${situation}: the API`,
      await timed(() => request('POST', '/v1/join?dryRun=true', { name, address })),
    );
    note(`${situation}: /v1/members`, await timed(() => request('GET', '/v1/members')));
    const check = () =>
      spare.joingate(['check', '--name', name, '--address', address], cluster).done;
    note(`${situation}: joingate check`, await timed(async () => names((await check()).stderr)));
  }

  for (const [situation, pick] of [
    ['A frozen follower', ({ followers }) => [followers[0]]],
    ['A frozen leader', ({ leader }) => [leader]],
    ['Two frozen, no quorum', ({ followers }) => followers],
  ]) {
    const frozen = pick(await cluster.atRest());
    for (const node of frozen) await etcdOf(node.dir).freeze();
    await nameTheCause(situation, frozen[0]);
    for (const node of frozen) etcdOf(node.dir).thaw();
  }

  const [victim] = (await cluster.atRest()).followers;
  await etcdOf(victim.dir).kill();
  await nameTheCause('A killed voter', victim);
  note(
    'Replacing it, command to voter',
    await timed(() => cluster.join(victim, '--reset', '--replace')),
  );

  const { leaderId, followers } = await cluster.atRest();
  const client = connect(followers[0].clientUrl, cluster.tls);
  stage.atEnd(client.close);
  const writer = startWriter(client, { timeoutMs: 10_000 });
  await writer.progress(10);
  assert.equal((await cluster.call('DELETE', `/v1/members/${leaderId}?force=true`)).status, 200);
  await writer.progress(50);
  note('Removing the leader: longest write', (await writer.stop()).longestStallMs / 1000);
}

export async function repairs({ runs = 3 }, { row }) {
  const seconds = {};
  const note = (what, value) => (seconds[what] ??= []).push(value);
  for (let run = 0; run < runs; run++) await onStage(4, (stage) => oneRound(stage, note));
  for (const [what, values] of Object.entries(seconds)) row(what, spread(values));
}

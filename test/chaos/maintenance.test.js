// The checks of the maintenance lock, against a stand-in for a gate that breaks the lock's rules.
import t from 'tap';
import { MAINTENANCE } from './maintenance.js';
import { newDiary } from './run.js';
import { Site } from './site.js';

const ALLOWED = { code: 0, stderr: '' };
const refused = (code) => ({ code: 3, stderr: `[${code}]` });
const nothing = async () => {};

/** Plays an operation on three voters. The gate keeps every rule, but for the answers that are given. */
async function play(
  operation,
  {
    isExclusive = true,
    removal = refused('QUORUM_AT_RISK'),
    replacement = refused('MAINTENANCE_IN_PROGRESS'),
  } = {},
) {
  const releases = [];
  let free = Promise.resolve();
  async function maintenance(verb) {
    const earlier = free;
    if (verb === 'end') releases.shift()();
    else free = new Promise((release) => releases.push(release));
    if (verb === 'begin' && isExclusive) await earlier;
    return ALLOWED;
  }
  const site = {
    voters: ['ash', 'birch', 'cedar'].map((name) => ({ name, etcd: { kill: nothing } })),
    diary: newDiary(),
    insist: Site.prototype.insist,
    operate: (command, verb) => (command === 'maintenance' ? maintenance(verb) : removal),
    launchJoin: () => ({ done: replacement }),
    newNode: nothing,
    join: nothing,
    discard: nothing,
  };
  const random = { pick: ([first]) => first };
  const { run } = await MAINTENANCE[operation].prepare(site, random, { quorumHolds: nothing });
  await run();
}

t.test('two members that hold the lock at once are a violation', async (t) => {
  const operation = 'reboot every voter at once';
  await t.resolves(play(operation), 'one after another is none');
  await t.rejects(play(operation, { isExclusive: false }), {
    rule: 'maintenance',
    message: 'birch may go down, and so may ash.',
  });
});

t.test('a removal or a replacement beside a maintenance is a violation', async (t) => {
  const operation = 'remove and replace beside a maintenance';
  await t.resolves(play(operation), 'unless both are refused');
  await t.rejects(play(operation, { removal: ALLOWED }), {
    rule: 'maintenance',
    message: 'The forced removal of birch was allowed.',
  });
  await t.rejects(play(operation, { replacement: ALLOWED }), {
    rule: 'maintenance',
    message: 'The replacement of ash was allowed.',
  });
  await t.rejects(
    play(operation, { replacement: refused('CLUSTER_FULL') }),
    { rule: 'stuck' },
    'a refusal for another reason does not pass',
  );
});

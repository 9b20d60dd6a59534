// The simulation proves nothing unless its model answers as etcd does. Each case runs on both.
import t from 'tap';
import { EtcdFault, orFault } from '../../../src/store/etcd.ts';
import { TRAITS } from '../../support/etcd.js';
import { LABS } from './labs.js';

/** For a call that gets an answer, and for one that is expected to hang. */
const LONG_MS = 15_000;
const SHORT_MS = 500;
/** A member that runs may drop a call at its deadline, a moment before the client gives it up. */
const UNANSWERED = /^(timeout|unavailable)$/;
const SETTLING_MS = 5000;
const UNKNOWN_ID = 'abc123';
const KEY = { key: 'key' };

const put = (key, value = 'value', more = {}) => ({ put: key, value, ...more });
const writing = (...writes) => ({ expect: [], writes });

/** `ok`, or the kind of the fault. */
async function outcome(call) {
  const result = await orFault(call);
  return result instanceof EtcdFault ? result.kind : 'ok';
}

/** Calls to one member, with a deadline that is long unless another is given. */
const at = ({ etcd }, { clientUrl }, timeoutMs = LONG_MS) =>
  Object.fromEntries(
    Object.keys(etcd).map((name) => [name, (...args) => etcd[name](clientUrl, ...args, timeoutMs)]),
  );

/** Waits on the lab's own clock. A fault counts as "not yet". */
async function eventually(lab, condition) {
  let result;
  for (const until = lab.now() + 40_000; lab.now() < until; await lab.sleep(50)) {
    result = await orFault(condition());
    if (result && !(result instanceof EtcdFault)) return result;
  }
  throw new Error(`It never came true: ${condition}`, { cause: result });
}

/** The members, the leader first. */
async function byRole(lab) {
  const leaderId = await eventually(
    lab,
    async () => (await at(lab, lab.members[0]).status()).leaderId,
  );
  return lab.members.toSorted((a, b) => (b.id === leaderId) - (a.id === leaderId));
}

async function add(lab, via, member) {
  const members = await at(lab, via).addLearner(member.peerUrl);
  const listed = members.find(({ peerUrls }) => peerUrls[0] === member.peerUrl);
  member.id = listed.id;
  return listed;
}

/** What etcd says to an add now. It leaves no learner. */
async function tryAdd(lab, via) {
  const member = (lab.unused ??= lab.plan('probe'));
  const result = await outcome(add(lab, via, member));
  // etcd will not take one peer URL twice in a second.
  if (result !== 'unhealthy-cluster') lab.unused = undefined;
  if (result === 'ok') await at(lab, via).remove(member.id);
  return result;
}

const windowClosed = (lab, via) => eventually(lab, async () => (await tryAdd(lab, via)) === 'ok');

async function caughtUpLearner(lab, leader) {
  const learner = lab.plan('dune');
  await add(lab, leader, learner);
  await lab.start(learner, [leader, learner]);
  await eventually(lab, async () => {
    const { appliedIndex } = await at(lab, learner).status();
    return appliedIndex >= (await at(lab, leader).status()).commitIndex;
  });
  // One more round trip, so that the leader has heard how far the learner is.
  const revision = await at(lab, leader).transact(writing(put('key')));
  await eventually(lab, async () => {
    return (await at(lab, learner).range({ ...KEY, serializable: true })).revision === revision;
  });
  return learner;
}

t.jobs = 3;

function conforms(name, voters, play) {
  const names = ['ash', 'birch', 'cedar', 'fir'].slice(0, voters);
  for (const [kind, runLab] of Object.entries(LABS)) {
    t.test(`${kind}: ${name}`, (t) =>
      runLab(names, async (lab) => play(t, lab, await byRole(lab))),
    );
  }
}

conforms(
  'a frozen voter goes unnoticed, for good from 3.5 on',
  3,
  async (t, lab, [leader, other]) => {
    await windowClosed(lab, leader);
    await lab.freeze(other);
    t.equal(await outcome(at(lab, other, SHORT_MS).status()), 'timeout');
    t.equal(await outcome(lab.etcd.probePeer(other.peerUrl, SHORT_MS)), 'timeout');
    if (TRAITS.noticesFrozenPeer) {
      t.ok(await eventually(lab, async () => (await tryAdd(lab, leader)) === 'unhealthy-cluster'));
    } else {
      await lab.sleep(SETTLING_MS + 2000);
      t.equal(await tryAdd(lab, leader), 'ok');
    }
  },
);

conforms('a member tells its quota, and its hash at a revision', 1, async (t, lab, [member]) => {
  const asked = at(lab, member);
  t.match(await asked.metrics(), { quotaBytes: 2 * 1024 ** 3, syncs: { count: Number } });
  const revision = await asked.transact(writing(put('key')));
  const before = await asked.hashKeys(0);
  t.equal(before.revision, revision);
  await asked.transact(writing(put('key', 'another')));
  t.not((await asked.hashKeys(0)).hash, before.hash);
  t.same(await asked.hashKeys(revision), before);
});

conforms('the metrics show whom the leader hears', 3, async (t, lab, [leader, live, frozen]) => {
  const received = () => at(lab, leader).receivedBytes();
  /** Waits until the leader has heard `live` again, and gives the counts from then. */
  async function afterHeartbeat() {
    const before = (await received())[live.id] ?? 0;
    return eventually(lab, async () => {
      const counts = await received();
      return counts[live.id] > before && counts;
    });
  }
  await eventually(lab, async () => (await received())[frozen.id] > 0);
  await lab.freeze(frozen);
  await afterHeartbeat();
  const first = await afterHeartbeat();
  await afterHeartbeat();
  t.equal((await afterHeartbeat())[frozen.id], first[frozen.id]);
  t.same(Object.keys(first).sort(), [live.id, frozen.id].sort());
  lab.thaw(frozen);
  t.ok(await eventually(lab, async () => (await received())[frozen.id] > first[frozen.id]));
});

conforms(
  'a live voter is removed beside a frozen one',
  3,
  async (t, lab, [leader, live, frozen]) => {
    await windowClosed(lab, leader);
    await lab.freeze(frozen);
    t.equal(await outcome(at(lab, leader).remove(live.id)), 'ok');
    t.match(await outcome(at(lab, leader, SHORT_MS).transact(writing(put('key')))), UNANSWERED);
  },
);

conforms('a dead learner is promoted, and quorum is lost', 1, async (t, lab, [leader]) => {
  const learner = await caughtUpLearner(lab, leader);
  await lab.kill(learner);
  const [patient, hasty] = [at(lab, leader), at(lab, leader, SHORT_MS)];
  const members = await patient.promote(learner.id);
  t.same(
    members.map(({ isLearner }) => isLearner),
    [false, false],
  );

  await eventually(lab, async () => (await patient.status()).leaderId === null);
  t.equal((await patient.listMembers()).length, 2, 'the members are still listed');
  t.equal((await patient.range({ ...KEY, serializable: true })).count, 1, 'its copy is read');
  t.match(await outcome(hasty.range(KEY)), UNANSWERED);
  t.match(await outcome(hasty.transact(writing(put('other')))), UNANSWERED);

  await lab.restart(learner);
  t.equal((await eventually(lab, () => hasty.range(KEY))).count, 1, 'a restart brings it back');
});

conforms('a learner answers little, and opens the 5 s window', 1, async (t, lab, [leader]) => {
  const startedAt = lab.now();
  const learner = await caughtUpLearner(lab, leader);
  const { clusterId } = await at(lab, leader).status();
  const asked = at(lab, learner);
  t.has(await asked.status(), {
    clusterId,
    memberId: learner.id,
    leaderId: leader.id,
    isLearner: true,
  });
  const peer = await lab.etcd.probePeer(learner.peerUrl, LONG_MS);
  t.has(peer, { clusterId });
  t.has(
    peer.members.find(({ id }) => id === leader.id),
    { peerUrls: [leader.peerUrl], clientUrls: [leader.clientUrl] },
    'its peer port lists the members',
  );
  t.equal(await outcome(asked.listMembers()), 'not-for-learner');
  t.equal(await outcome(asked.range(KEY)), 'not-for-learner');
  t.equal(await outcome(asked.transact(writing(put('key')))), 'not-for-learner');

  await at(lab, leader).promote(learner.id);
  const answers = new Set();
  await eventually(lab, async () => answers.add(await tryAdd(lab, leader)).has('ok'));
  t.same([...answers.add('unhealthy-cluster')].sort(), ['ok', 'unhealthy-cluster']);
  t.ok(lab.now() - startedAt >= SETTLING_MS, 'no add passes within 5 s of its start');
  t.has(
    (await asked.listMembers()).find(({ id }) => id === learner.id),
    {
      name: 'dune',
      isLearner: false,
      clientUrls: [learner.clientUrl],
    },
  );
});

conforms(
  'a dead voter blocks adds, but can move or go',
  3,
  async (t, lab, [leader, live, dead]) => {
    await windowClosed(lab, leader);
    await lab.kill(dead);
    const asked = at(lab, leader);
    t.equal(await outcome(at(lab, dead).status()), 'refused');
    t.equal(await outcome(lab.etcd.probePeer(dead.peerUrl, LONG_MS)), 'refused');
    await eventually(lab, async () => (await tryAdd(lab, leader)) === 'unhealthy-cluster');
    t.equal(await outcome(asked.remove(live.id)), 'unhealthy-cluster');

    t.equal(await outcome(asked.movePeer(dead.id, live.peerUrl)), 'member-exists');
    const { peerUrl } = lab.plan('elsewhere');
    const moved = (await asked.movePeer(dead.id, peerUrl)).find(({ id }) => id === dead.id);
    t.has(moved, { name: dead.name, isLearner: false, peerUrls: [peerUrl] });

    t.equal((await asked.remove(dead.id)).length, 2);
    await eventually(lab, async () => (await tryAdd(lab, leader)) === 'ok');
  },
);

conforms('an add needs every voter, or only a quorum', 4, async (t, lab, [leader, dead]) => {
  await windowClosed(lab, leader);
  await lab.kill(dead);
  if (TRAITS.addNeedsEveryVoter) {
    t.ok(await eventually(lab, async () => (await tryAdd(lab, leader)) === 'unhealthy-cluster'));
  } else {
    // Nothing shows when the leader has seen the connection close, so it gets ample time.
    await lab.sleep(2000);
    t.equal(await tryAdd(lab, leader), 'ok');
  }
});

conforms(
  'a follower is asked to promote a removed learner',
  2,
  async (t, lab, [leader, follower]) => {
    await windowClosed(lab, leader);
    const { id } = await add(lab, leader, lab.plan('dune'));
    await at(lab, leader).remove(id);
    if (TRAITS.followerDropsUnknownPromotion) {
      t.match(await outcome(at(lab, follower, 4 * SHORT_MS).promote(id)), UNANSWERED);
    } else {
      t.equal(await outcome(at(lab, follower).promote(id)), 'member-not-found');
    }
  },
);

conforms('a learner that is moved may lose its flag', 1, async (t, lab, [leader]) => {
  const { id } = await add(lab, leader, lab.plan('dune'));
  const { peerUrl } = lab.plan('elsewhere');
  const moved = (await at(lab, leader).movePeer(id, peerUrl)).find((member) => member.id === id);
  t.has(moved, { peerUrls: [peerUrl], isLearner: !TRAITS.updateClearsLearnerFlag });
});

conforms('the leader hands over, and exits once removed', 3, async (t, lab, [leader, heir]) => {
  t.equal(await outcome(at(lab, heir).moveLeader(heir.id)), 'not-leader');
  await windowClosed(lab, heir);
  await at(lab, leader).moveLeader(heir.id);
  await at(lab, heir).range(KEY);
  t.equal((await at(lab, heir).status()).leaderId, heir.id);
  await eventually(lab, () => at(lab, heir).remove(leader.id));
  await eventually(lab, async () => (await outcome(at(lab, leader).status())) === 'refused');
  t.equal(await outcome(at(lab, heir).transact(writing(put('key')))), 'ok');
});

conforms('an add that timed out lands later', 2, async (t, lab, [leader, other]) => {
  await windowClosed(lab, leader);
  await lab.freeze(other);
  const { peerUrl } = lab.plan('dune');
  t.match(await outcome(at(lab, leader, 2 * SHORT_MS).addLearner(peerUrl)), UNANSWERED);
  const listed = async () =>
    (await at(lab, leader).listMembers()).some(({ peerUrls }) => peerUrls[0] === peerUrl);
  t.equal(await listed(), false, 'its absence proves nothing');
  await lab.thaw(other);
  t.ok(await eventually(lab, listed));
});

conforms('membership calls that make no sense', 1, async (t, lab, [leader]) => {
  const asked = at(lab, leader);
  const learner = lab.plan('dune');
  const listed = await add(lab, leader, learner);
  const unstarted = { name: '', isLearner: true, peerUrls: [learner.peerUrl], clientUrls: [] };
  t.strictSame(listed, { id: learner.id, ...unstarted });
  const refusals = [
    ['the same peer URL', () => asked.addLearner(learner.peerUrl), 'member-exists'],
    ['a second learner', () => asked.addLearner(lab.plan('elm').peerUrl), 'too-many-learners'],
    ['promoting it unstarted', () => asked.promote(learner.id), 'learner-behind'],
    ['promoting a voter', () => asked.promote(leader.id), 'not-a-learner'],
    ['promoting nobody', () => asked.promote(UNKNOWN_ID), 'member-not-found'],
    ['removing nobody', () => asked.remove(UNKNOWN_ID), 'member-not-found'],
    ['moving nobody', () => asked.movePeer(UNKNOWN_ID, learner.peerUrl), 'member-not-found'],
    ['removing the only voter', () => asked.remove(leader.id), 'unhealthy-cluster'],
    ['a learner as leader', () => asked.moveLeader(learner.id), 'not-leader'],
  ];
  for (const [what, call, kind] of refusals) t.equal(await outcome(call()), kind, what);

  const again = await eventually(lab, async () => {
    await asked.remove(learner.id);
    const result = await outcome(add(lab, leader, learner));
    return result !== 'ok' && result;
  });
  t.equal(again, 'member-not-found', 'an add, a removal and an add within one second');
  await lab.sleep(1000);
  t.equal(await outcome(add(lab, leader, learner)), 'ok', 'a second later');
});

conforms('keys, transactions and leases', 1, async (t, lab, [leader]) => {
  const asked = at(lab, leader);
  const expecting = (revision, ...writes) => ({ expect: [{ key: 'a/1', revision }], writes });
  const first = await asked.transact(expecting(0, put('a/2', 'två'), put('a/1'), put('b')));
  t.equal(first, 2);
  t.equal(await asked.transact(expecting(0, put('a/1'))), null, 'it exists now');
  t.equal(await asked.transact(expecting(first, put('a/1', 'one'), { delete: 'b' })), 3);
  t.equal(await asked.transact(expecting(first, put('a/1'))), null, 'it has changed');
  t.equal(await asked.transact(writing({ delete: 'b' })), 3, 'deleting nothing is no revision');

  const entries = [
    { key: 'a/1', value: 'one', revision: 3 },
    { key: 'a/2', value: 'två', revision: 2 },
  ];
  const { clusterId } = await asked.status();
  const read = (only) => asked.range({ key: 'a/', prefix: true, only });
  const head = { clusterId, revision: 3, count: 2 };
  t.strictSame(await read(), { ...head, entries });
  t.strictSame(await read('keys'), { ...head, entries: entries.map((e) => ({ ...e, value: '' })) });
  t.strictSame(await read('count'), { ...head, entries: [] });
  const page = (after) => asked.range({ key: 'a/', prefix: true, limit: 1, after });
  t.strictSame(await page(), { ...head, entries: [entries[0]] }, 'the count ignores the limit');
  t.strictSame(await page('a/1'), { ...head, count: 1, entries: [entries[1]] });
  t.equal((await asked.range({ key: 'a/' })).count, 0, 'a key is no prefix');
  t.strictSame(
    (await asked.range({ key: 'a/2', revision: 1 })).entries,
    [],
    'before it was written',
  );
  t.match(
    (await asked.range({ key: 'a/1', revision: 2 })).entries,
    [{ revision: 2 }],
    'an old version',
  );

  const hold = (leaseId) => asked.transact(writing(put('key', 'held', { leaseId })));
  const leaseId = await asked.grantLease(60_000);
  await hold(leaseId);
  t.equal((await asked.range(KEY)).entries[0].leaseId, leaseId);
  await asked.revokeLease(leaseId);
  t.equal((await asked.range(KEY)).count, 0, 'a key goes with its lease');
  t.equal(await outcome(asked.revokeLease(leaseId)), 'lease-gone');
  t.equal(await outcome(hold(leaseId)), 'lease-gone');

  const askedAt = lab.now();
  await hold(await asked.grantLease(4000));
  await eventually(lab, async () => (await asked.range(KEY)).count === 0);
  t.ok(lab.now() - askedAt >= 4000, 'a lease ends by itself, and never early');
});

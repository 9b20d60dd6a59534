import t from 'tap';
import { planRecovery } from '../../../src/core/plans/recover.ts';
import { originOf, restoreToolFor, safeRevision } from '../../../src/core/restore.ts';

const peerUrl = (id) => `https://10.0.0.${id.charCodeAt(0)}:2380`;
const listOf = (ids) =>
  ids.split(' ').map(([id, mark]) => ({
    id,
    name: `node-${id}`,
    isLearner: mark === '?',
    peerUrls: [peerUrl(id)],
    clientUrls: [],
  }));

/**
 * This node is `a`, at index 10 and revision 100. `up` gives the index of each member that answers,
 * and `peers` are those that answer only on their peer port.
 */
function factsOf({
  members = 'a b c',
  up = {},
  peers = [],
  cluster = 'old',
  quorum = false,
  own,
  snapshot,
  ...rest
}) {
  const list = listOf(members);
  const stored = { clusterId: 'old', memberId: 'a', lastIndex: 10, revision: 100, members: list };
  return {
    own: own === null ? null : { ...stored, ...own },
    snapshot: snapshot ? { revision: snapshot, members: list } : null,
    survivors: Object.entries(up).map(([memberId, commitIndex]) => ({
      clusterId: cluster,
      memberId,
      hasQuorum: quorum,
      commitIndex,
      revision: 10 * commitIndex,
      members: cluster === 'old' ? list : listOf(Object.keys(up).join(' ')),
    })),
    peers: peers.map((id) => ({ url: peerUrl(id), clusterId: cluster })),
    isRepeat: false,
    force: false,
    ...rest,
  };
}

const FIVE = 'a b c d e';
const MAJORITY = /^refuse: .*needs no recovery/;
const CASES = [
  ['the only survivor recovers', { up: { a: 10 } }, /^recover: Writes that never reached[^.]*\.$/],
  ['so does one whose etcd is down', {}, /^recover/],
  [
    'two of three that answer are a majority, even with no leader',
    { up: { a: 10, b: 10 } },
    MAJORITY,
  ],
  ['a peer port is a sign of life', { own: null, snapshot: 5, peers: ['b', 'c'] }, MAJORITY],
  ['a quorum counts, however few are reached', { up: { b: 10 }, quorum: true }, MAJORITY],
  ['a learner is no part of a majority', { members: 'a b c d?', up: { a: 10, d: 10 } }, /^recover/],
  ['half is no majority', { members: 'a b c d', up: { a: 10, b: 10 } }, /^recover/],
  [
    'a cluster that another node has recovered is to be joined',
    { cluster: 'new', up: { f: 1 } },
    /^refuse: Cluster new.*joingate join/,
  ],
  [
    'the furthest survivor is named',
    { members: 'a b c d e f g', up: { a: 10, b: 11, c: 12 } },
    /^refuse: node-c \(c\) .* index 12, against 10/,
  ],
  ['a learner can be the furthest', { members: 'a b c d?', up: { d: 11 } }, /^refuse: node-d/],
  [
    'the log counts, not the database file',
    { members: FIVE, own: { revision: 5 }, up: { b: 10 } },
    /^recover/,
  ],
  [
    'a survivor can be ahead of a snapshot',
    { members: FIVE, snapshot: 95, up: { b: 10 } },
    /^refuse: node-b .* than the snapshot/,
  ],
  [
    "this node's later writes are named",
    { snapshot: 95, up: { a: 10 } },
    /^recover: .*later, at revision 100/,
  ],
  [
    '--force says who was ahead',
    { members: FIVE, up: { b: 11 }, force: true },
    /^recover: .*node-b .* ahead/,
  ],
  [
    '--force says that the old cluster goes on',
    { up: { a: 10, b: 10 }, force: true },
    /^recover: .*still has its majority/,
  ],
  [
    'a survivor that does not say how far it is',
    { members: FIVE, peers: ['b'] },
    /^recover: .*node-b .* may have later writes/,
  ],
  ['a plain start may do', { up: { b: 9 } }, /^recover: .*has its majority again/],
  ['again, while it is the only voter', { members: 'a b?', isRepeat: true }, /^done-already/],
  [
    'again, after the others came back',
    { up: { b: 11, c: 11 }, isRepeat: true, force: true },
    /^done-already/,
  ],
  [
    'again, with a join that only the log has',
    { members: 'a', own: { hasLaterMembers: true }, isRepeat: true },
    /^recover/,
  ],
  ['again, after the new cluster lost its majority', { up: { a: 10 }, isRepeat: true }, /^recover/],
  [
    'again, after the new data was damaged',
    { own: { revision: 0, members: [] }, snapshot: 5, isRepeat: true },
    /^recover/,
  ],
];

t.test('a recovery is refused, made or found done, by who lives and how far each is', async (t) => {
  for (const [title, given, expected] of CASES) {
    const { kind, objections = [], losses = [] } = planRecovery(factsOf(given));
    const said = [...objections.flatMap(Object.values), ...losses].join(' ');
    t.match(`${kind}: ${said}`, expected, title);
  }
});

t.test('a node of a revived cluster is told first to join the recovered one', async (t) => {
  const [revived, recovered] = [{ up: { a: 10, b: 10 } }, { cluster: 'new', up: { f: 1e9 } }].map(
    factsOf,
  );
  const survivors = [...revived.survivors, ...recovered.survivors];
  t.match(planRecovery({ ...revived, survivors }).objections, [
    { message: 'Cluster new', remedy: 'joingate join' },
    { message: 'Cluster old' },
  ]);
});

t.test(
  'a member list from before the snapshot does not say who the last voters were',
  async (t) => {
    const votersAt = (snapshot) => planRecovery(factsOf({ snapshot })).former[0].voters.length;
    t.same([votersAt(100), votersAt(101)], [3, 0]);
    const { former } = planRecovery(factsOf({ own: { hasLaterMembers: true } }));
    t.same(former[0].voters, [], 'nor does one from before the end of the log');
  },
);

t.test(
  "data is this cluster's by a known member, then by its CA, then by an address",
  async (t) => {
    const own = {
      caIds: ['newer', 'ours'],
      memberIds: ['b'],
      memberNames: ['node-c'],
      hosts: ['10.0.0.100'],
    };
    const origin = (members, ...caIds) => originOf(listOf(members), caIds, own);
    t.same(
      [origin('b', 'theirs'), origin('c', 'theirs'), origin('a', 'theirs', 'ours')],
      ['own', 'own', 'own'],
    );
    t.equal(origin('d', 'theirs'), 'other-ca', 'a rebuilt cluster has the same addresses');
    t.same([origin('d'), origin('a')], ['own', 'unknown']);
  },
);

t.test('the revision is raised by the tools that can, and further at each restore', async (t) => {
  const tools = ['3.4.26', '3.4.27', '3.5.9', '3.5.10', '3.6.0'].map(restoreToolFor);
  t.same(
    tools.map(({ program, bumpNeeds }) => `${program} ${bumpNeeds}`),
    ['etcdctl 3.4.27', 'etcdctl null', 'etcdutl 3.5.10', 'etcdutl null', 'etcdutl null'],
  );
  const now = Date.UTC(2026, 0);
  const first = safeRevision(100, now);
  t.ok(safeRevision(100, now + 60_000) > first + 60 * 100_000, 'above a minute of heavy writes');
  t.equal(safeRevision(first, 0), first + 1e9, 'a wrong clock does not lower it');
});

import t from 'tap';
import { Refusal } from '../../../src/core/findings.ts';
import { planJoin } from '../../../src/core/plans/join.ts';
import { planLeave } from '../../../src/core/plans/leave.ts';
import { spareIsAllowed } from '../../../src/core/rules/spares.ts';
import {
  addressOf,
  admissionOf,
  grantOf,
  idOf,
  NOW,
  observed,
  ownerOf,
  policy,
  refOf,
  table,
  watched,
} from './tables.js';

function spare(members, { joiner, grant, maxVoters = 3, ...facts } = {}) {
  const place = { name: 'fir', address: '10.0.0.6', peerPort: 2380, clientPort: 2379, sans: [] };
  return planJoin(observed(members, facts), {
    joiner: { ...place, version: null, clockAheadMs: null, replaceDead: true, ...joiner },
    keyId: 'key-dune',
    admissionId: 'new',
    grant: grantOf(grant),
    policy: { ...policy, maxVoters },
  });
}

/** Each of these members has been watched just now, and was silent for that many seconds before. */
function silent(secondsByName, watch = {}, records = {}) {
  const names = Object.keys(secondsByName);
  const countOf = (name) => ({
    memberId: idOf(name),
    since: NOW - secondsByName[name] * 1000,
    lastProbedAt: NOW - 1000,
  });
  const watches = names.map((name) => watched(name, { isProof: false, ...watch }).watches);
  return {
    evidence: { watches: Object.assign({}, ...watches) },
    records: { unreachable: names.filter((name) => secondsByName[name]).map(countOf), ...records },
  };
}

const DEAD = 'ash birch cedar:unreachable';
const TWO_DEAD = 'ash birch cedar dune:unreachable elm:unreachable';
const PROOF = { isProof: true };
const dead = silent({ cedar: 60 }, PROOF);
const atCedar = { address: addressOf('cedar') };

// prettier-ignore
table(t, 'a spare', [
  ['where there is room', spare('ash birch'), 'add fir'],
  ['in a full cluster writes nothing', spare('ash birch cedar'), 'CLUSTER_FULL'],
  ['beside a voter that runs and is unwell', spare('ash birch cedar:unhealthy'), 'CLUSTER_FULL MEMBER_UNHEALTHY'],
  ['beside a silent voter', spare(DEAD), 'need watch cedar'],
  ['starts the count', spare(DEAD, silent({ cedar: 0 })), 'REPLACE_PENDING; note +unreachable'],
  ['until its last two seconds', spare(DEAD, silent({ cedar: 57.9 })), 'REPLACE_PENDING'],
  ['which are the proof', spare(DEAD, silent({ cedar: 58 })), 'need proof cedar'],
  ['after a proof that ends the period', spare(DEAD, silent({ cedar: 58 }, { ...PROOF, endedAt: NOW + 2000 })), 'first replaced cedar'],
  ['after one that ends before it', spare(DEAD, silent({ cedar: 58 }, { ...PROOF, endedAt: NOW + 1999 })), 'REPLACE_PENDING'],
  ['if the voter answers the proof', spare(DEAD, silent({ cedar: 60 }, { ...PROOF, hasAnswered: true })), 'MEMBER_ALIVE; note -unreachable'],
  ['if the leader hears it', spare(DEAD, silent({ cedar: 60 }, { isHeard: true })), 'MEMBER_ALIVE; note -unreachable'],
  ['with room, where a dead voter still blocks joins', spare(DEAD, { ...dead, maxVoters: 7 }), 'first replaced cedar'],
  ['beside a voter that never started', spare('ash birch cedar:unstarted', dead), 'first replaced cedar'],
  ['at the address of a voter that has just died', spare(DEAD, { ...silent({ cedar: 3 }), joiner: atCedar }), 'REPLACE_PENDING'],
  ['there, and also with --replace', spare(DEAD, { ...silent({ cedar: 3 }), joiner: { ...atCedar, replace: true } }), 'need proof cedar'],
  ['beside two dead, of which one not for long', spare(TWO_DEAD, { ...silent({ dune: 60, elm: 9 }), maxVoters: 5 }), 'REPLACE_PENDING'],
  ['beside two that have been dead for long', spare(TWO_DEAD, { ...silent({ dune: 60, elm: 60 }, PROOF), maxVoters: 5 }), 'first replaced dune'],
  ['beside a join that waits for the dead voter', spare(`${DEAD} dune?`, { ...silent({ cedar: 60 }, PROOF, { admissions: [admissionOf('dune', { keyId: 'other' })] }), maxVoters: 5 }), 'first replaced cedar'],
  ["beside another tool's dead learner", spare('ash birch dune?:unreachable'), 'JOIN_IN_PROGRESS'],
]);

// prettier-ignore
table(t, 'a spare removes nobody if its join would then fail', [
  ['as the cluster would still be full', spare(`${DEAD} dune`, dead), 'CLUSTER_FULL'],
  ['as another voter is unwell', spare(`${DEAD} dune elm:unhealthy`, { ...dead, maxVoters: 5 }), 'MEMBER_UNHEALTHY'],
  ['as its etcd is too old', spare(DEAD, { ...dead, joiner: { version: { major: 3, minor: 5 } } }), 'VERSION_TOO_OLD'],
  ["as it has a living voter's name", spare(DEAD, { ...dead, joiner: { name: 'birch' } }), 'NAME_CONFLICT'],
  ['as its token is used up', spare(DEAD, { ...dead, grant: { uses: 1 }, token: { used: 1, keyIds: [] } }), 'UNAUTHENTICATED'],
  ['as there is no quorum', spare('ash:unhealthy birch:unreachable', { hasQuorum: false }), 'NO_QUORUM MEMBER_UNHEALTHY'],
]);

t.test('a spare waits through what is wrong with the cluster, and not with itself', async (t) => {
  const waits = (...args) => new Refusal(...spare(...args).causes).retryable;
  const heard = silent({ cedar: 60 }, { isHeard: true });
  const partitions = ['c1', 'c2'].map((clusterId) => ({ url: '', clusterId, memberNames: [] }));
  t.ok(waits('ash birch cedar'), 'a full cluster');
  t.ok(waits(DEAD, heard), 'a voter that only the gate cannot reach');
  t.ok(waits('ash birch:unhealthy cedar:unreachable', dead), 'a quorum at risk');
  t.ok(waits('ash', { partitions }), 'a split');
  t.notOk(waits('ash birch cedar', { joiner: { replaceDead: false } }), 'no other joiner does');
  t.notOk(waits('ash birch cedar', { joiner: { name: 'birch' } }), "a voter's name");
  t.notOk(waits(DEAD, { ...heard, joiner: atCedar }), 'the address of a voter that is heard');
  t.notOk(waits('ash birch cedar', { joiner: { clockAheadMs: 3_600_000 } }), 'a wrong clock');
});

t.test("a spare's token must allow replacing, and name no node", async (t) => {
  const messages = (fields) => spareIsAllowed(grantOf(fields)).map(({ message }) => message);
  t.same(messages({ cidr: '10.0.0.0/24' }), []);
  t.match(messages({ allowReplace: false }), ['does not allow replacing']);
  t.match(messages({ name: 'dune' }), ['may replace only dune']);
});

const voter = { records: { admissions: [admissionOf('birch', { state: 'promoted' })] } };
const leave = (members, facts = voter) => planLeave(observed(members, facts), ownerOf('birch'));
const recovered = (removedAt) => ({
  records: {
    recovery: {
      clusterId: 'c1',
      formerVoters: [{ member: refOf('birch'), keyId: 'key-birch', clientUrl: null, removedAt }],
    },
  },
});

// prettier-ignore
table(t, 'a node that leaves', [
  ['a healthy cluster', leave('ash birch cedar'), 'removed birch'],
  ['while its own etcd is down', leave('ash birch:unreachable cedar'), 'removed birch'],
  ['as a learner', leave('ash birch?'), 'removed birch'],
  ['beside a dead voter', leave(DEAD), 'QUORUM_AT_RISK'],
  ['as the only voter', leave('birch'), 'QUORUM_AT_RISK'],
  ['without quorum', leave('ash:unreachable birch:unhealthy', { hasQuorum: false }), 'NO_QUORUM'],
  ['again', leave('ash cedar', { removed: ['birch'] }), 'NODE_REMOVED'],
  ['before it is back from a recovery', leave('ash', recovered(null)), 'answer +recovery +removedKey event removed'],
  ['and then again', leave('ash', recovered(NOW)), 'NODE_REMOVED'],
]);

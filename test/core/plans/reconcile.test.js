import t from 'tap';
import { planAfterOpenWork, planIfAllowed } from '../../../src/core/plans/common.ts';
import { change } from '../../../src/core/plans/outcome.ts';
import { planOrphanRemoval, planReconcile } from '../../../src/core/plans/reconcile.ts';
import { planCreateToken, planRevokeToken } from '../../../src/core/plans/tokens.ts';
import { hasExpired } from '../../../src/core/rules/tokens.ts';
import {
  admissionOf,
  grantOf,
  idOf,
  NOW,
  observed,
  policy,
  refOf,
  table,
  watched,
} from './tables.js';

const HOURS_3 = 3 * 3_600_000;
const ALARM = { alarms: [{ memberId: '1', type: 'NOSPACE' }] };
const reconcile = (members, records, facts) =>
  planAfterOpenWork(observed(members, { records, ...facts }), policy, planReconcile);

const add = { kind: 'add', draft: admissionOf('dune'), grant: grantOf() };
const removal = (fields) => ({
  kind: 'remove',
  member: refOf('cedar'),
  cause: 'removed',
  wasVoter: true,
  force: true,
  deadline: NOW + 1,
  ...fields,
});
const WHOLE = 'ash birch cedar';
const cedar = admissionOf('cedar', { state: 'promoted' });

// prettier-ignore
table(t, 'an intent that was left open', [
  ['an add that landed', reconcile('ash dune?:unstarted', { intent: add }), 'first locked +admission +token -intent event admitted'],
  ['whose token has no record yet', reconcile('ash dune?:unstarted', { intent: add }, { token: null }), 'need token-store'],
  ['an add that did not', reconcile('ash', { intent: add }), 'first locked +unconfirmed -intent'],
  ['a removal that landed', reconcile('ash birch', { intent: removal(), admissions: [cedar] }), 'first locked -admission -nodeReport +removedKey -unreachable -intent event removed'],
  ['one that did not, in time', reconcile(WHOLE, { intent: removal() }), 'first removed cedar'],
  ['past its deadline', reconcile(WHOLE, { intent: removal({ deadline: NOW }) }), 'first locked +unconfirmed -intent'],
  ['long past it', reconcile(WHOLE, { intent: removal({ deadline: NOW - HOURS_3 }) }), 'first locked -intent'],
  ['with no deadline', reconcile(WHOLE, { intent: removal({ deadline: undefined }) }), 'first locked +unconfirmed -intent'],
  ['that would now cost the quorum', reconcile('ash birch:unreachable cedar', { intent: removal() }), 'first locked +unconfirmed -intent'],
  ['that rested on a death', reconcile('ash birch cedar:unreachable', { intent: removal({ force: false }) }), 'first locked +unconfirmed -intent'],
  ['under an alarm', reconcile(WHOLE, { intent: removal() }, ALARM), 'answer'],
]);

const unconfirmed = (intent, givenUpAt = NOW) => ({
  unconfirmed: [{ id: 'u', intent, givenUpAt }],
});
const unreachable = (since) => ({
  unreachable: [{ memberId: idOf('cedar'), since, lastProbedAt: NOW - 6000 }],
});

// prettier-ignore
table(t, 'a reconcile pass', [
  ['with nothing to do', reconcile(WHOLE, { admissions: [cedar] }), 'answer'],
  ['after another tool removed a voter', reconcile('ash birch', { admissions: [cedar] }), 'first -admission -nodeReport +removedKey -unreachable event removed'],
  ['after it promoted a learner', reconcile('ash dune', { admissions: [admissionOf('dune')] }), 'first +admission event promoted'],
  ['after a removal landed late', reconcile('ash birch', unconfirmed(removal())), 'first -unreachable +serials -unconfirmed event removed'],
  ['after an add landed late', reconcile('ash dune?:unstarted', unconfirmed(add)), 'first stray dune'],
  ["beside another tool's learner", reconcile('ash dune?:unstarted', {}), 'answer'],
  ['forgets an old unconfirmed change', reconcile(WHOLE, unconfirmed(removal(), NOW - HOURS_3)), 'answer; note -unconfirmed'],
  ['ends the count of a member that is back', reconcile(WHOLE, unreachable(NOW - 9000)), 'answer; note -unreachable'],
  ['keeps up the count of one that is not', reconcile('ash birch cedar:unreachable', unreachable(NOW - 9000)), 'answer; note +unreachable'],
  ['but not for ever', reconcile('ash birch cedar:unreachable', unreachable(NOW - HOURS_3)), 'answer'],
]);

const nodeOf = (name) => ({ name, memberName: null, addresses: [] });
const nodes = ['ash', 'birch'].map(nodeOf);
const orphans = (records, evidence, members = 'ash birch cedar:unreachable') =>
  planOrphanRemoval(observed(members, { records, evidence }), {
    nodes,
    policy: { ...policy, removeOrphans: true },
  });
const overdue = unreachable(NOW - HOURS_3);
const proof = watched('cedar');

// prettier-ignore
table(t, 'a voter without a Node', [
  ['that runs', orphans({}, {}, WHOLE), 'answer'],
  ['that is silent', orphans({}, {}), 'need watch cedar'],
  ['starts its grace', orphans({}, proof), 'answer; note +unreachable'],
  ['after its grace', orphans(overdue, watched('cedar', { isProof: false })), 'need proof cedar'],
  ['after the proof', orphans(overdue, proof), 'need nodes'],
  ['that still has none', orphans(overdue, { ...proof, nodes }), 'orphaned cedar'],
  ['whose Node is back', orphans(overdue, { ...proof, nodes: [...nodes, nodeOf('cedar')] }), 'answer'],
  ['when Kubernetes stops answering', orphans(overdue, { ...proof, nodes: null }), 'answer'],
  ['that the others hear', orphans(overdue, watched('cedar', { isHeard: true })), 'answer; note -unreachable'],
]);

const caller = grantOf({ role: 'operator' });
const store = (isFull, ...expiredIds) => ({ evidence: { tokenStore: { isFull, expiredIds } } });
const create = (id, facts, ancestors = []) =>
  planCreateToken(observed('ash', facts), { record: { id, keepUntil: NOW }, caller, ancestors });
const revoke = (id, facts) => planRevokeToken(observed('ash', facts), { id, caller });

// prettier-ignore
table(t, 'a token', [
  ['is created', create('other', store(false)), 'answer +token event token-created'],
  ['once', create('token'), 'answer'],
  ['in place of expired ones', create('other', store(true, 'a', 'b')), 'answer +token -token -token event token-created'],
  ['not in a full store', create('other', store(true)), 'TOKEN_STORE_FULL'],
  ['not under an alarm', create('other', ALARM), 'ALARM_ACTIVE'],
  ['not below 16 others', create('other', store(false), Array(16).fill('token')), 'FORBIDDEN'],
  ['is revoked', revoke('token'), 'answer +token event token-revoked'],
  ['also if it has no record', revoke('other', store(false)), 'answer +token event token-revoked'],
  ['also in a full store', revoke('other', store(true)), 'answer +token event token-revoked'],
  ['and only once', revoke('token', { token: { revokedAt: 1 } }), 'answer'],
]);

t.test('a record may go once its token has expired, or its secret is retired', async (t) => {
  const times = { now: NOW, retiredBefore: NOW };
  const base = { keepUntil: NOW + 1, grant: {}, createdAt: null, createdBy: null, revokedAt: null };
  const longAgo = NOW - 3_600_000;
  for (const [what, fields, expected] of [
    ['expired', { keepUntil: NOW }, true],
    ['minted before the new secret', { createdAt: NOW - 1 }, true],
    ['minted since', { createdAt: NOW }, false],
    [
      'revoked, and perhaps minted since by a slow clock',
      { createdAt: NOW - 1, revokedAt: NOW },
      false,
    ],
    ['revoked, and minted long before', { createdAt: longAgo, revokedAt: NOW }, true],
    ['never seen, and revoked long before', { grant: null, revokedAt: longAgo }, true],
    ["k3s's revoked server token", { revokedAt: longAgo }, false],
    ['its lasting ID', { grant: null, createdBy: 'k3s-server-token', revokedAt: longAgo }, false],
  ]) {
    t.equal(hasExpired({ ...base, ...fields }, times), expected, what);
  }
});

const guarded = (facts) => planIfAllowed(observed(WHOLE, facts), caller, () => change(removal()));

table(t, 'any change', [
  ['goes ahead', guarded(), 'removed cedar'],
  ['is refused to a revoked token', guarded({ token: { revokedAt: 1 } }), 'UNAUTHENTICATED'],
  ['is refused under an alarm', guarded(ALARM), 'ALARM_ACTIVE'],
]);

t.test('a plan cannot read a record that its operation did not ask for', async (t) => {
  t.throws(() => revoke('unread'), /did not ask for the record unread/);
});

import t from 'tap';
import { parseTuning } from '../../../src/core/etcd-config.ts';
import { planTurn, planTurnResult } from '../../../src/core/plans/rollout-turn.ts';
import { planAbort, planStart } from '../../../src/core/plans/rollout.ts';
import { withMaintenance } from '../../../src/core/rules/maintenance.ts';
import { rolloutProgress, rolloutWarnings } from '../../../src/core/rules/rollout-progress.ts';
import { admissionOf, idOf, NOW, observed, ownerOf, refOf, table, watched } from './tables.js';

const THREE = 'ash birch cedar';
const bundles = { server: 's', peer: 'p' };
const target = { tuning: { 'snapshot-count': 5000 }, allowClientsWithoutCerts: false, bundles };
const down = (name) => THREE.replace(name, `${name}:unreachable`);
const ids = (names) => names.split(' ').filter(Boolean).map(idOf);

/** `rollout` has fields of its record, or is null. `held` is the node with the lock, for `owner`. */
function cluster(
  members,
  { rollout, held, owner = 'rollout:r1', stranger, admission, ...fields } = {},
) {
  const record = rollout !== null && {
    ...{ id: 'r1', clusterId: 'c1', state: 'running', actor: 'me', force: false, target },
    ...{ startedAt: NOW - 1000, updatedAt: NOW - 1000, waiting: ids(THREE), restarted: [] },
    ...rollout,
  };
  const lock = held && {
    ...{ member: refOf(held), clusterId: 'c1', actor: 'me', owner },
    ...{ since: NOW - 5000, renewedAt: NOW - 5000, overdueAt: NOW + 1_795_000 },
  };
  const names = members.match(/(?<!:)\b[a-z]+/g).filter((name) => name !== stranger);
  const admissions = names.map((name) => admissionOf(name, { state: 'promoted', ...admission }));
  const records = { admissions, rollouts: new Map([['', record || null]]) };
  const seen = observed(members, { leaderId: '1', records, ...fields });
  const filled = seen.members.map((member) => ({ ...member, dbSizeBytes: 1000 }));
  return { ...seen, members: filled.map((member) => withMaintenance(member, 'c1', lock)) };
}

const start = (members, state, { reports = [], ...request } = {}) =>
  planStart(cluster(members, { rollout: null, evidence: { nodeReports: reports }, ...state }), {
    ...{ id: 'r2', actor: 'me', force: false, target },
    ...request,
  });
const asNode = (name) => ({ grant: ownerOf(name), rolloutId: 'r1' });
const turn = (name, members, state, request) =>
  planTurn(cluster(members, state), { ...asNode(name), bundles, own: target, ...request });
const result = (name, members, state, request) =>
  planTurnResult(cluster(members, { held: name, ...state }), { ...asNode(name), ...request });

const STARTED = 'answer +rollout event rollout-started';
const running = { rollout: {} };
const tuned = (tuning) => ({ target: { ...target, tuning } });
const reportsOf = (report) =>
  THREE.split(' ').map((name) => ({ admissionId: `admission-${name}`, report }));
const hasQuota = { reports: reportsOf({ settings: { 'quota-backend-bytes': 1050 } }) };
const smallQuota = tuned({ 'quota-backend-bytes': 1050 });

// prettier-ignore
table(t, 'a rollout starts', [
  ['in a healthy cluster', start(THREE), STARTED],
  ['beside a dead voter, and then waits', start(down('cedar')), STARTED],
  ['with two voters', start('ash birch'), 'QUORUM_AT_RISK'],
  ['with two voters, by force', start('ash birch', {}, { force: true }), STARTED],
  ['with a member that never joined', start(THREE, { stranger: 'cedar' }), 'ROLLOUT_UNSAFE'],
  ['with a quota that the database nearly fills', start('ash', {}, { ...smallQuota, force: true }), 'ROLLOUT_UNSAFE'],
  ['with such a quota that the members have already', start(THREE, {}, { ...smallQuota, ...hasQuota }), STARTED],
  ['again', start(THREE, running), 'answer'],
  ['again, now by force', start(THREE, running, { force: true }), STARTED],
  ['beside one of other settings', start(THREE, running, tuned({})), 'ROLLOUT_IN_PROGRESS'],
  ['after one has halted', start(THREE, { rollout: { state: 'halted' } }, tuned({})), STARTED],
  ['beside one from before a recovery', start(THREE, { rollout: { clusterId: 'c0' } }, tuned({})), STARTED],
  ['beside one whose last member was removed', start(THREE, { rollout: { waiting: ids('dune') } }, tuned({})), STARTED],
  ['under an alarm', start(THREE, { alarms: [{ type: 'NOSPACE', memberId: '1' }] }), 'ALARM_ACTIVE'],
]);

const abort = (rollout) => planAbort(cluster(THREE, { rollout, held: 'birch' }), 'me');
// prettier-ignore
table(t, 'an abort leaves the lock to its member', [
  ['while it runs', abort({}), 'answer +rollout event rollout-aborted'],
  ['once it has halted', abort({ state: 'halted' }), 'answer +rollout event rollout-aborted'],
  ['once it is done', abort({ state: 'done' }), 'answer'],
  ['with no rollout', abort(null), 'answer'],
]);

const TAKEN = 'answer +maintenance +rollout event maintenance-began';
const RETAKEN = 'answer +maintenance +rollout';
const RELEASED = 'answer -maintenance event maintenance-ended';
const onlyAsh = { rollout: { waiting: ids('ash'), restarted: ids('birch cedar') } };
const aborted = { rollout: { state: 'aborted' } };
const forced = { rollout: { force: true } };
const opens = { rollout: { target: { ...target, allowClientsWithoutCerts: true } } };

// prettier-ignore
table(t, 'a node asks for its turn', [
  ['as a follower', turn('birch', THREE), TAKEN],
  ['as the leader', turn('ash', THREE), 'ROLLOUT_IN_PROGRESS'],
  ['as the leader, and the last', turn('ash', THREE, onlyAsh), TAKEN],
  ['as the leader, after a node has joined', turn('ash', `${THREE} dune`, onlyAsh), 'ROLLOUT_IN_PROGRESS'],
  ['as that joiner', turn('dune', `${THREE} dune`, onlyAsh), TAKEN],
  ['again', turn('birch', THREE, { held: 'birch' }), RETAKEN],
  ['again, beside a voter that has failed since', turn('birch', down('cedar'), { held: 'birch' }), 'MEMBER_UNHEALTHY'],
  ['while it is down itself', turn('birch', down('birch'), { evidence: watched('birch') }), TAKEN],
  ['beside a dead voter, though the rollout is forced', turn('birch', `${THREE} dune elm:unreachable`, forced), 'MEMBER_UNHEALTHY'],
  ['as one of two voters that are left', turn('birch', 'ash birch'), 'QUORUM_AT_RISK'],
  ['as one of two, by force', turn('birch', 'ash birch', forced), TAKEN],
  ["in another's turn", turn('birch', THREE, { held: 'cedar' }), 'ROLLOUT_IN_PROGRESS'],
  ['in a maintenance of its own that is for other work', turn('birch', THREE, { held: 'birch', owner: 'job' }), 'MAINTENANCE_IN_PROGRESS'],
  ['with its lock from an earlier rollout', turn('birch', THREE, { held: 'birch', owner: 'rollout:r0' }), RETAKEN],
  ['with other CAs', turn('birch', THREE, {}, { bundles: { ...bundles, peer: 'old' } }), 'ROLLOUT_IN_PROGRESS'],
  ["for open client ports that the gate's folder lacks", turn('birch', THREE, opens), 'ROLLOUT_IN_PROGRESS'],
  ['after its turn', turn('birch', THREE, onlyAsh), 'answer'],
  ['after a halt', turn('birch', THREE, { rollout: { state: 'halted' } }), 'answer'],
  ['after an abort, with the lock', turn('birch', THREE, { ...aborted, held: 'birch' }), RELEASED],
  ['after an abort, with a lock for other work', turn('birch', THREE, { ...aborted, held: 'birch', owner: 'job' }), 'answer'],
]);

const failure = { failure: { reason: 'It exits.', log: [], isBack: true } };
// prettier-ignore
table(t, 'a node ends its turn', [
  ['healthy', result('birch', THREE), 'answer +rollout -maintenance event restarted'],
  ['as the last', result('ash', THREE, onlyAsh), 'answer +rollout -maintenance event rollout-done'],
  ['while the gate sees it down', result('birch', down('birch')), 'MEMBER_UNHEALTHY'],
  ['after an operator gave the lock to another', result('birch', THREE, { held: 'cedar', owner: 'job' }), 'answer +rollout event restarted'],
  ['with a failure', result('birch', THREE, {}, failure), 'answer +rollout -maintenance event rollout-halted'],
  ['with a failure, and still down', result('birch', down('birch'), {}, failure), 'answer +rollout event rollout-halted'],
  ['with a failure, after a late success of the same turn', result('birch', THREE, { ...onlyAsh, held: null }, failure), 'answer +rollout event rollout-halted'],
  ['after an abort', result('birch', THREE, aborted), RELEASED],
  ['late, in its turn of the next rollout', result('birch', THREE, { rollout: { id: 'r2' }, owner: 'rollout:r2' }), 'answer'],
]);

t.test('a member keeps the quota that it took over, unless the rollout names one', async (t) => {
  const admission = { quotaBytes: 8e9 };
  const quotaWith = (rollout) =>
    turn('birch', THREE, { admission, rollout }).result.tuning['quota-backend-bytes'];
  t.same([quotaWith({}), quotaWith(tuned({ 'quota-backend-bytes': 4e9 }))], [8e9, 4e9]);
});

t.test('max-learners is no key that a gate or a node accepts', async (t) => {
  t.throws(() => parseTuning({ 'max-learners': 2 }), { problem: /not for tuning/ });
});

t.test('doctor names a rollout only if it needs a person', async (t) => {
  const warnings = (members, idleMs, state) => {
    const seen = cluster(members, { ...state, rollout: { updatedAt: NOW - idleMs } });
    const record = seen.records.rollouts.get('');
    const reports = reportsOf({ watches: true, controlsEtcd: true });
    const progress = rolloutProgress(seen, record, { reports, own: target });
    return rolloutWarnings(seen, record, progress)
      .map(({ message }) => message)
      .join('\n');
  };
  t.equal(warnings(THREE, 1000), '');
  t.equal(warnings(THREE, 60_000, { held: 'birch' }), '');
  t.equal(warnings(down('cedar'), 60_000), '');
  t.match(warnings(THREE, 60_000), /birch.*has not asked for its turn.\n.*cedar.*has not asked/);
  t.match(warnings(down('cedar'), 660_000), /has not moved for 11m.*cedar.* does not answer/);
  t.match(warnings(THREE, 660_000, { held: 'birch' }), /its sync has not ended it/);
});

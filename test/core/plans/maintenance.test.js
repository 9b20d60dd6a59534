import t from 'tap';
import { planBegin, planEnd } from '../../../src/core/plans/maintenance.ts';
import { planOrphanRemoval } from '../../../src/core/plans/reconcile.ts';
import { withMaintenance } from '../../../src/core/rules/maintenance.ts';
import { grantOf, idOf, NOW, observed, policy, refOf, table, watched } from './tables.js';

const THREE = 'ash birch cedar';
const BEGUN = 'answer +maintenance event maintenance-began';
const ENDED = 'answer -maintenance event maintenance-ended';

/** `held` is a node's name, with more fields of its record in `lock`. */
function cluster(members, { held, lock, ...fields } = {}) {
  const record = held && {
    member: refOf(held),
    clusterId: 'c1',
    actor: 'token:t',
    since: NOW - 5000,
    renewedAt: NOW - 5000,
    overdueAt: NOW + 55_000,
    ...lock,
  };
  const seen = observed(members, { leaderId: '1', ...fields });
  return { ...seen, members: seen.members.map((m) => withMaintenance(m, 'c1', record)) };
}

const forBirch = { memberId: idOf('birch'), grant: grantOf({ role: 'maintenance' }), force: false };
const begin = (members, state, request) =>
  planBegin(cluster(members, state), { ...forBirch, forMs: 60_000, ...request });
const end = (members, state, request) =>
  planEnd(cluster(members, state), { ...forBirch, ...request });

const force = { force: true };
const down = (name) => THREE.replace(name, `${name}:unreachable`);
const nospace = { alarms: [{ type: 'NOSPACE', memberId: '1' }] };
const removal = { unconfirmed: [{ intent: { kind: 'remove', member: refOf('cedar') } }] };

// prettier-ignore
table(t, 'birch begins', [
  ['in a healthy cluster', begin(THREE), BEGUN],
  ['again', begin(THREE, { held: 'birch' }), 'answer +maintenance'],
  ['again, beside a voter that has failed since', begin(down('cedar'), { held: 'birch' }), 'MEMBER_UNHEALTHY'],
  ['as one of two voters', begin('ash birch'), 'QUORUM_AT_RISK'],
  ['as one of two, by force', begin('ash birch', {}, force), BEGUN],
  ['beside a dead voter of five', begin(`${down('cedar')} dune elm`), 'MEMBER_UNHEALTHY'],
  ['there by force', begin(`${down('cedar')} dune elm`, {}, force), BEGUN],
  ['by force beside a dead voter of four', begin(`${down('cedar')} dune`, {}, force), 'QUORUM_AT_RISK'],
  ['beside a voter that is behind', begin('ash birch cedar:catching-up'), 'MEMBER_UNHEALTHY'],
  ['beside a learner, even by force', begin(`${THREE} dune?`, {}, force), 'JOIN_IN_PROGRESS'],
  ['beside a removal that may still land', begin(THREE, { records: removal }), 'QUORUM_AT_RISK'],
  ['while a stock server may join', begin(THREE, { records: { reservation: { address: '10.0.0.4', until: NOW + 9000, memberIds: ['1', '2', '3'] } } }), 'JOIN_IN_PROGRESS'],
  ['silent, beside another dead voter', begin(`${down('birch')} dune:unreachable elm`), 'need watch birch'],
  ['and found to be down', begin(`${down('birch')} dune:unreachable elm`, { evidence: watched('birch') }), BEGUN],
  ['but heard by the leader', begin(`${down('birch')} dune:unreachable elm`, { evidence: watched('birch', { isHeard: true }) }), 'MEMBER_UNHEALTHY'],
  ['while another is overdue', begin(THREE, { held: 'cedar', lock: { overdueAt: NOW } }, force), 'MAINTENANCE_IN_PROGRESS'],
  ['while a job has its lock', begin(THREE, { held: 'birch', lock: { owner: 'job' } }), 'MAINTENANCE_IN_PROGRESS'],
  ['after that job has left it down', begin(down('birch'), { held: 'birch', lock: { owner: 'job' } }), BEGUN],
  ['after the holder was removed by another tool', begin(THREE, { held: 'dune' }), BEGUN],
  ['beside a lock that came in a snapshot', begin(THREE, { held: 'cedar', lock: { clusterId: 'c0' } }), BEGUN],
  ['under NOSPACE', begin(THREE, nospace), 'ALARM_ACTIVE'],
]);

const boot = (startedAt) => ({ boot: { id: 'now', startedAt } });

// prettier-ignore
table(t, 'birch ends', [
  ['once it is healthy', end(THREE, { held: 'birch' }), ENDED],
  ['while it is behind', end('ash birch:catching-up cedar', { held: 'birch' }), 'MEMBER_UNHEALTHY'],
  ['under NOSPACE, where no event can be written', end(THREE, { held: 'birch', ...nospace }), 'answer -maintenance'],
  ["while the lock is another's", end(THREE, { held: 'cedar' }, force), 'answer'],
  ['after a reboot, whatever the clocks say', end(THREE, { held: 'birch', lock: { bootId: 'old' } }, boot(0)), ENDED],
  ['in the same boot, whatever the clocks say', end(THREE, { held: 'birch', lock: { bootId: 'now' } }, boot(NOW)), 'answer'],
  ['at boot, one begun from another host before it', end(THREE, { held: 'birch' }, boot(NOW - 1000)), ENDED],
  ['at boot, one begun from another host since', end(THREE, { held: 'birch' }, boot(NOW - 9000)), 'answer'],
  ['at boot, one that a job on another host will end', end(THREE, { held: 'birch', lock: { owner: 'job' } }, boot(NOW)), 'answer'],
]);

const nodes = ['ash', 'cedar'].map((name) => ({ name, memberName: null, addresses: [] }));
const orphan = (lock) =>
  planOrphanRemoval(cluster(down('birch'), { held: 'birch', lock }), {
    nodes,
    policy: { ...policy, removeOrphans: true },
  });

table(t, 'birch is silent in maintenance, and has no Node', [
  ['before it is overdue', orphan({}), 'answer'],
  ['afterwards', orphan({ overdueAt: NOW }), 'need watch birch'],
]);

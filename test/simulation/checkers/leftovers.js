// Rule 8: whatever died on the way, nothing is left half done, and the records tell what happened.
import { ADMISSIONS, EVENTS, INTENT_KEY, LOCK_KEY } from '../../../src/store/keys.ts';
import { peerUrlAt } from '../model/cluster.js';
import { Violation } from './violation.js';

/** What is still to be cleared up, in words. */
export function leftovers({ cluster }) {
  const { entries } = cluster.log.latest.keys;
  return [
    ...cluster.members.filter((m) => m.isLearner).map((m) => `the learner ${m.name || m.id}`),
    ...[INTENT_KEY, LOCK_KEY].filter((key) => entries.has(key)),
  ];
}

export function checkRecords({ cluster, oldCluster, calls }) {
  const records = (prefix) => cluster.log.latest.keys.under(prefix).map((e) => JSON.parse(e.value));
  const admissions = records(ADMISSIONS);
  for (const { memberId, memberName, state, address } of admissions) {
    if (cluster.member(memberId)?.peerUrls[0] !== peerUrlAt(address) || state !== 'promoted') {
      throw new Violation('rule 8', `the admission of ${memberName} does not match the members`);
    }
  }

  const recoveries = records(EVENTS).filter(({ type }) => type === 'recovered').length;
  if (recoveries !== (oldCluster ? 1 : 0)) {
    throw new Violation('rule 8', `${recoveries} recoveries were recorded`);
  }

  const told = records(EVENTS)
    .filter(
      ({ type }) =>
        !['renewed', 'moved', 'recovered'].includes(type) &&
        !/^(token|maintenance|rollout|restarted)/.test(type),
    )
    .map(({ type, member }) => `${/admitted|promoted/.test(type) ? type : 'gone'} ${member.id}`);
  // A founder is recorded without the lock, so a removal at that moment can be recorded twice.
  const isFounder = (id) => !calls.addedIds.has(id) && told.includes(`admitted ${id}`);
  const repeated = told.find(
    (e, index) => told.indexOf(e) !== index && !isFounder(e.split(' ')[1]),
  );
  if (repeated) throw new Violation('rule 8', `the event "${repeated}" was recorded twice`);
  const admitted = [...calls.addedIds].filter((id) => told.includes(`admitted ${id}`));
  const untold = admitted
    .map((id) => `${cluster.member(id) ? 'promoted' : 'gone'} ${id}`)
    .find((event) => !told.includes(event));
  if (untold) throw new Violation('rule 8', `the event "${untold}" was never recorded`);
}

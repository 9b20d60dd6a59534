import { abandonJoin, checkOnly, join, joinLate, joinTwice } from './joining.js';
import { rebootAll, rebootBesideSpare } from './maintenance.js';
import {
  displaceLiving,
  move,
  rebootTwice,
  removeAndLeave,
  removeAndReplay,
  removeAny,
  removeDead,
  removeLeaderBesideCut,
  replace,
  replaceTooSoon,
} from './repair.js';
import { followList } from './revocation.js';
import { rollOut } from './rollout.js';
import { leaveCluster, replaceWithSpare } from './spares.js';
import {
  askDoctor,
  cut,
  joinDirectly,
  meddleWithLearner,
  moveLeader,
  outage,
  removeDirectly,
  revokeToken,
} from './trouble.js';

/** The stories that a run is drawn from. Each ends when its callers have succeeded or given up. */
export const STORIES = {
  join: { weight: 4, tell: join },
  'join late': { weight: 2, tell: joinLate },
  'join twice at once': { weight: 1, tell: joinTwice },
  'abandon a join': { weight: 5, tell: abandonJoin },
  'dry runs': { weight: 1, tell: checkOnly },
  replace: { weight: 2, tell: replace },
  'replace too soon': { weight: 1, tell: replaceTooSoon },
  'displace a living voter': { weight: 1, tell: displaceLiving },
  'reboot twice': { weight: 1, tell: rebootTwice },
  move: { weight: 2, tell: move },
  'remove a dead voter': { weight: 1, tell: removeDead },
  'remove anyone': { weight: 4, tell: removeAny },
  'remove and replay': { weight: 1, tell: removeAndReplay },
  'remove the leader beside a cut': { weight: 1, tell: removeLeaderBesideCut },
  'remove and leave': { weight: 1, tell: removeAndLeave },
  'reboot in maintenance': { weight: 2, tell: rebootAll },
  'reboot beside a spare': { weight: 1, tell: rebootBesideSpare },
  rollout: { weight: 2, tell: rollOut },
  spare: { weight: 1, tell: replaceWithSpare },
  leave: { weight: 1, tell: leaveCluster },
  doctor: { weight: 1, tell: askDoctor },
  cut: { weight: 2, tell: cut },
  outage: { weight: 4, tell: outage },
  'leader moves': { weight: 1, tell: moveLeader },
  'outsider joins': { weight: 1, tell: joinDirectly },
  'outsider meddles': { weight: 2, tell: meddleWithLearner },
  'outsider removes': { weight: 1, tell: removeDirectly },
  revocation: { weight: 1, tell: revokeToken },
  'follow the revocation list': { weight: 1, tell: followList },
};

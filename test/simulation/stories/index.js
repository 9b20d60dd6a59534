import { abandonJoin, checkOnly, join, joinLate, joinTwice } from './joining.js';
import { move, removeAndReplay, removeAny, removeDead, replace, replaceTooSoon } from './repair.js';
import {
  joinDirectly,
  meddleWithLearner,
  moveLeader,
  outage,
  removeDirectly,
  revokeToken,
} from './trouble.js';

/** What a run is drawn from. A story ends when its people have what they wanted, or have gone. */
export const STORIES = {
  join: { weight: 4, tell: join },
  'join late': { weight: 2, tell: joinLate },
  'join twice at once': { weight: 1, tell: joinTwice },
  'abandon a join': { weight: 5, tell: abandonJoin },
  'dry runs': { weight: 1, tell: checkOnly },
  replace: { weight: 2, tell: replace },
  'replace too soon': { weight: 1, tell: replaceTooSoon },
  move: { weight: 2, tell: move },
  'remove a dead voter': { weight: 1, tell: removeDead },
  'remove anyone': { weight: 4, tell: removeAny },
  'remove and replay': { weight: 1, tell: removeAndReplay },
  outage: { weight: 4, tell: outage },
  'leader moves': { weight: 1, tell: moveLeader },
  'outsider joins': { weight: 1, tell: joinDirectly },
  'outsider meddles': { weight: 2, tell: meddleWithLearner },
  'outsider removes': { weight: 1, tell: removeDirectly },
  revocation: { weight: 1, tell: revokeToken },
};

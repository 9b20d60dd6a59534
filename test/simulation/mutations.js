/**
 * Ways to take one safeguard out of the gate, as patches to its source while it is loaded. The
 * product has no switch for any of them. Each must make the simulation report a violation.
 */
export const MUTATIONS = {
  // Trust etcd's own check of a learner.
  'learner-probe': [
    {
      file: 'src/core/rules/promotion.ts',
      find: '...(isHealthy(learner) ? [] : [learnerNotReady(learner, progressOf(learner).message)]),',
      put: '',
    },
  ],
  // Whoever wants the turn has it.
  turn: [
    {
      file: 'src/membership/change/changes.ts',
      find: 'await turns.take(run.cluster.session, run.giveUpAt(), run.isCleared)',
      put: "{ guard: { key: 'none', revision: 0 }, remainingMs: () => Infinity, continueAt() {}, async release() {} }",
    },
  ],
  // Act without first writing down what is about to be done.
  'intent-record': [
    { file: 'src/membership/change/executor.ts', find: '[put(INTENT_KEY, intent)]', put: '[]' },
    {
      file: 'src/membership/change/executor.ts',
      find: '{ key: INTENT_KEY, revision }',
      put: '{ key: INTENT_KEY, revision: 0 }',
    },
  ],
  // Trust etcd's own check of a removal.
  'quorum-guard': [
    {
      file: 'src/core/rules/removal.ts',
      find: "if (member.role === 'learner') return [];",
      put: 'return [];',
    },
  ],
  // Let a replica act on its look and its turn however long it was paused.
  'pause-check': [
    {
      file: 'src/membership/change/executor.ts',
      find: '#mayAct(turn: Turn, cluster: Observation): boolean {',
      put: '#mayAct(): boolean { return true;',
    },
  ],
  // Finish another replica's add without spending a use of its token.
  'token-use': [
    {
      file: 'src/membership/change/executor.ts',
      find: 'const memberId = landedOn(cluster, intent);',
      put: "const memberId = landedOn(cluster, intent); intent.grant &&= { ...intent.grant, id: 'none' };",
    },
  ],
  // Take a call that got no answer for one that failed.
  doubts: [
    { file: 'src/membership/change/bookkeeper.ts', find: 'if (mayStillLand)', put: 'if (false)' },
  ],
};

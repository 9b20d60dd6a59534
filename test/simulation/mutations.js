const patch = (file, find, put) => ({ file: `src/${file}`, find, put });

/**
 * Ways to take one safeguard out of the gate, as patches to its source while it is loaded. The
 * product has no switch for any of them. Each must make the simulation report a violation.
 */
export const MUTATIONS = {
  // Trust etcd's own check of a learner.
  'learner-probe': [
    patch(
      'core/rules/promotion.ts',
      '...(isHealthy(learner) ? [] : [learnerNotReady(learner, progressOf(learner).message)]),',
      '',
    ),
  ],
  // Whoever wants the lock has it.
  lock: [
    patch(
      'change/lock.ts',
      'while (this.#contender) {',
      `const guard = { key: 'none', revision: 0 };
      const free = { guard, remainingMs: () => Infinity, releaseThrough() {}, async release() {} };
      return { kind: 'held', value: await work(free) };
      while (false) {`,
    ),
  ],
  // Act without first recording what is about to be done.
  'intent-record': [
    patch('change/journal.ts', "[{ kind: 'intent', record: intent }]", '[]'),
    patch('change/journal.ts', '[INTENT_KEY, revision]', '[INTENT_KEY, 0]'),
  ],
  // Trust etcd's own check of a removal.
  'quorum-guard': [
    patch('core/rules/removal.ts', "if (member.role === 'learner') return [];", 'return [];'),
  ],
  // Let a replica act on its observation and its lock however long it was paused.
  'pause-check': [patch('change/carry-out.ts', 'lock.remainingMs() >', 'true || 0 >')],
  // Finish another replica's add without spending a use of its token.
  'token-use': [
    patch('core/plans/effects.ts', 'intent.isRejoin ? []', 'observation.records.intent ? []'),
  ],
  // Take a call that got no answer for one that failed.
  'unconfirmed-changes': [
    patch('core/plans/open-intent.ts', 'observedAt - givenUpAt > UNCONFIRMED_MS', 'true'),
  ],
  // Take a member that only the gate cannot reach for dead.
  listening: [patch('observe/failure-detector.ts', 'first.length === 0', 'true')],
  // Count a member as unreachable for all the time between two probes that are far apart.
  'probe-gap': [
    patch('core/rules/unreachable.ts', 'longestGapMs <= maxGapMs(neededMs, policy)', 'true'),
  ],
  // Remove a leader right after its handover, without seeing who follows the new one.
  'plan-after-handover': [
    patch(
      'change/carry-out.ts',
      "return refusal ?? { kind: 'handed-over' };",
      'if (refusal) return refusal;',
    ),
    patch(
      'change/handover.ts',
      '...urls.map((url) => awaitFollowing(dependencies, url, successor.id)),',
      '',
    ),
  ],
  // Carry out an open intent however old it is.
  'intent-deadline': [
    patch('core/rules/intents.ts', '!member || isOverdue(cluster, intent)', '!member'),
  ],
  // Refuse a request whose call got no answer.
  'honest-reply': [patch('change/trail.ts', 'this.#unconfirmed.push(intent)', ';')],
  // Hand out the revocation list as it is stored.
  'in-use': [patch('core/rules/revocation.ts', '!isInUse(cluster, serial)', 'true')],
  // Follow whichever cluster answers first, also one that a recovery has replaced.
  lineage: [
    patch('core/rules/lineage.ts', 'if (isChild !== isParent) return isChild;', 'return false;'),
  ],
  // Forget that an operator has removed a former voter.
  'shut-out': [
    patch('core/plans/admission.ts', 'record && !outlivedRemoval(cluster, record)', 'false'),
    patch('core/plans/former-voter.ts', 'removedAt === null ? []', 'true ? []'),
  ],
  // Let a founder found again, although a member knows that it has started.
  'founded-before': [patch('core/rules/founding.ts', 'entry?.clientUrls.length', 'false')],
  // Found a cluster beside another one.
  'other-cluster': [
    patch(
      'core/rules/founding.ts',
      'if (other) return',
      'if (other) return [];\nif (other) return',
    ),
  ],
  // Give the maintenance lock to a member whatever the health of the others.
  'maintenance-health': [
    patch(
      'core/rules/going-down.ts',
      '...(sick.length > 0 ? sick : majorityRemains(cluster, member)),',
      '',
    ),
  ],
  // Give the maintenance lock to a member although another has it.
  'maintenance-lock': [patch('core/plans/maintenance.ts', 'if (!holder) return [];', 'return [];')],
  // Replace a member that is silent because it is in maintenance.
  'maintenance-replace': [
    patch('core/rules/replacement.ts', '...sparedByMaintenance(cluster, dead),', ''),
  ],
  // Count a member in maintenance towards the quorum.
  'maintenance-quorum': [
    patch('core/cluster.ts', 'isHealthy(member) && !member.maintenance', 'isHealthy(member)'),
  ],
  // Take a node's word that its member has come back from its turn in a rollout.
  'rollout-health': [
    patch('core/plans/rollout-turn.ts', '!failure && !isHealthy(member)', 'false'),
  ],
  // Go on with a rollout after a member has failed.
  'rollout-halt': [patch('core/plans/rollout-turn.ts', "state: 'halted', halt", 'halt')],
  // Keep a learner's admission alive under the lock, and then expect it to be unchanged.
  'own-writes': [
    patch(
      'change/attempt.ts',
      'const guards = [',
      'await this.#dependencies.journal.writeNotes(observation, outcome.notes);\nconst guards = [...(outcome.notes ?? []),',
    ),
  ],
};

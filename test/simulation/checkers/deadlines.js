// Rule 9: nothing waits without a deadline, and a silent member costs one probe timeout.
import { CHANGE_TIMEOUT_MS, DEATH_PROOF_MS } from '../../../src/core/limits.ts';
import { Violation } from './violation.js';

const PROMPT_MS = 1500;
/** Each time the lock is held, a silent member is probed briefly before and after the change. */
const PER_LOCK_MS = 250;
/** Before a voter is removed as dead, the others are asked whether they hear it. */
const LISTENING_MS = 350;
/** A replica's first request after a recovery looks for the old cluster as well as the new. */
const FINDING_MS = 1200;
/** A learner that another replica adds during the request may be silent too, and is probed anew. */
const NEWCOMER_MS = 1000;
/** The most calls in a row, and the most commits, that one change needs. */
const PER_CHANGE = { roundTrips: 30, commits: 8 };
/** Even if every call of a request hangs. */
const LONGEST_MS = 45_000;

export function deadlines(world) {
  /** Whether nothing broke or came back during the request: what was silent stayed silent. */
  function wasSteady({ askedAt, replica }) {
    const [first, ...later] = world.history.since(askedAt - PROMPT_MS);
    const isSame = ({ leaderId, answering, connected }) =>
      leaderId === first.leaderId &&
      `${[...answering]} ${[...connected]}` === `${[...first.answering]} ${[...first.connected]}`;
    const isOldSteady = world.oldChangedAt < askedAt - PROMPT_MS;
    return replica.disturbedAt < askedAt && isOldSteady && later.every(isSame);
  }

  const leases = [];
  let handoverFailedAt = 0;
  let lastAdd = null;
  return {
    asked(request) {
      request.isNewToRecovery = world.oldCluster && !request.replica.components.endpoints.lineage;
    },

    sent(call) {
      if (call.name === 'grantLease') leases.push(call);
    },

    landed({ name, replica }) {
      if (name === 'addLearner') lastAdd = { replica, at: world.now };
    },

    answered({ name }, outcome) {
      if (name === 'moveLeader' && outcome instanceof Error) handoverFailedAt = world.now;
    },

    replied(request) {
      const { kind, by, fields, replica, askedAt, waitMs = 0 } = request;
      const tookMs = world.now - Math.max(askedAt, replica.thawsAt);
      const proofMs =
        fields?.replace || fields?.replaceDead || kind === 'renew' ? DEATH_PROOF_MS : 0;
      const taken = leases.filter((call) => call.replica === replica && call.sentAt >= askedAt);
      const { roundTripMs, commitMs } = world.plan;
      const slownessMs = PER_CHANGE.roundTrips * roundTripMs + PER_CHANGE.commits * commitMs;
      const promptMs =
        PROMPT_MS +
        (request.isNewToRecovery ? FINDING_MS : 0) +
        (lastAdd?.at >= askedAt && lastAdd.replica !== replica ? NEWCOMER_MS : 0) +
        (handoverFailedAt >= askedAt ? CHANGE_TIMEOUT_MS : 0) +
        (kind === 'remove' || kind === 'begin' ? LISTENING_MS : proofMs) +
        PER_LOCK_MS * Math.max(0, taken.length - 1) +
        slownessMs * Math.max(1, taken.length);
      const limitMs = wasSteady(request) ? promptMs : LONGEST_MS;
      if (tookMs > limitMs + waitMs) {
        throw new Violation('rule 9', `${by}'s ${kind} took ${tookMs} ms`);
      }
    },
  };
}

/** The gate broke one of its promises. */
export class Violation extends Error {
  name = 'Violation';

  /** `rule` is `rule N`, as docs/guarantees.md numbers them, `quorum`, `tokens` or `liveness`. */
  constructor(rule, message) {
    super(message);
    this.rule = rule;
  }
}

/**
 * How old the knowledge behind a call may be. What became untrue within this time before the call
 * is beyond any gate; what was untrue for all of it, the gate had to see.
 */
export const JUST_BEFORE_MS = 2000;

export const justBefore = ({ history }, { sentAt }) => history.since(sentAt - JUST_BEFORE_MS);

export const wasLearner = (moments, id) =>
  moments.some(({ members }) => members.some((member) => member.id === id && member.isLearner));

export const wasConnected = (moments, id) => moments.some(({ connected }) => connected.has(id));

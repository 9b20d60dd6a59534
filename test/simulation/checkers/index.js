import { admission } from './admission.js';
import { alive } from './alive.js';
import { deadlines } from './deadlines.js';
import { founding } from './founding.js';
import { growth } from './growth.js';
import { intents } from './intents.js';
import { keys, tokens } from './keys.js';
import { maintenance } from './maintenance.js';
import { mandate } from './mandate.js';
import { oneAtATime } from './one-at-a-time.js';
import { quorum } from './quorum.js';
import { recovery } from './recovery.js';
import { replies } from './replies.js';
import { revocation } from './revocation.js';
import { rollout } from './rollout.js';
import { secrets } from './secrets.js';
import { unconfirmed } from './unconfirmed.js';

/** Each makes an observer of a world, which throws a Violation at the step that breaks its rule. */
export const CHECKERS = [
  growth,
  oneAtATime,
  quorum,
  maintenance,
  mandate,
  replies,
  keys,
  tokens,
  deadlines,
  secrets,
  alive,
  intents,
  unconfirmed,
  admission,
  revocation,
  recovery,
  rollout,
  founding,
];

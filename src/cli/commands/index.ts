// Not `import()`: that gives each command a file of its own in the bundle, which slows every start.
import { command as ca } from './ca.ts';
import { command as caRotate } from './ca-rotate.ts';
import { command as caSet } from './ca-set.ts';
import { command as check } from './check.ts';
import { command as client } from './client.ts';
import { command as clientIssue } from './client-issue.ts';
import { command as clientList } from './client-list.ts';
import { command as clientRenew } from './client-renew.ts';
import { command as clientRevoke } from './client-revoke.ts';
import { command as doctor } from './doctor.ts';
import { command as events } from './events.ts';
import { command as found } from './found.ts';
import { command as init } from './init.ts';
import { command as join } from './join.ts';
import { command as leave } from './leave.ts';
import { command as maintenance } from './maintenance.ts';
import { command as maintenanceBegin } from './maintenance-begin.ts';
import { command as maintenanceEnd } from './maintenance-end.ts';
import { command as maintenanceRun } from './maintenance-run.ts';
import { command as members } from './members.ts';
import { command as membersRemove } from './members-remove.ts';
import { command as pack } from './pack.ts';
import { command as reconcile } from './reconcile.ts';
import { command as recover } from './recover.ts';
import { command as renew } from './renew.ts';
import { command as rollout } from './rollout.ts';
import { command as serve } from './serve.ts';
import { command as snapshot } from './snapshot.ts';
import { command as snapshotSave } from './snapshot-save.ts';
import { command as sync } from './sync.ts';
import { command as token } from './token.ts';
import { command as tokenCreate } from './token-create.ts';
import { command as tokenList } from './token-list.ts';
import { command as tokenRevoke } from './token-revoke.ts';
import { command as tokenRotateSecret } from './token-rotate-secret.ts';

/** In the order of `--help`. */
export const COMMANDS = [
  init,
  found,
  serve,
  pack,
  join,
  leave,
  check,
  sync,
  renew,
  members,
  membersRemove,
  rollout,
  maintenance,
  maintenanceBegin,
  maintenanceEnd,
  maintenanceRun,
  doctor,
  events,
  reconcile,
  snapshot,
  snapshotSave,
  client,
  clientIssue,
  clientRenew,
  clientList,
  clientRevoke,
  ca,
  caSet,
  caRotate,
  recover,
  token,
  tokenCreate,
  tokenList,
  tokenRevoke,
  tokenRotateSecret,
];

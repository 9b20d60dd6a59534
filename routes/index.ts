import type { Routes } from '../src/http/gate.ts';
import { admissionRoutes } from './admissions.ts';
import { clientRoutes } from './clients.ts';
import { documentRoutes } from './documents.ts';
import { eventRoutes } from './events.ts';
import { foundingRoutes } from './founding.ts';
import { healthRoutes } from './health.ts';
import { joinRoutes } from './join.ts';
import { leaveRoutes } from './leave.ts';
import { maintenanceRoutes } from './maintenance.ts';
import { memberRoutes } from './members.ts';
import { reconcileRoutes } from './reconcile.ts';
import { rejoinRoutes } from './rejoin.ts';
import { rolloutRoutes } from './rollout.ts';
import { snapshotRoutes } from './snapshot.ts';
import { supervisorRoutes } from './supervisor.ts';
import { syncRoutes } from './sync.ts';
import { tokenRoutes } from './tokens.ts';

/** In the order of the API's description. */
export const ROUTES: readonly Routes[] = [
  joinRoutes,
  admissionRoutes,
  syncRoutes,
  foundingRoutes,
  rejoinRoutes,
  leaveRoutes,
  memberRoutes,
  maintenanceRoutes,
  rolloutRoutes,
  tokenRoutes,
  clientRoutes,
  eventRoutes,
  reconcileRoutes,
  snapshotRoutes,
  supervisorRoutes,
  healthRoutes,
  documentRoutes,
];

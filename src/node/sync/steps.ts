import { installAuthorities } from './authorities.ts';
import { renewCertificates } from './certificates.ts';
import { endMaintenance } from './maintenance.ts';
import { sendReport } from './report.ts';
import { installRevocationList, recordCertificates } from './revocation.ts';
import { takeTurn } from './rollout.ts';
import type { Step } from './step.ts';

/** In the order in which a pass runs them. The report comes last, so that it tells of the others. */
export const STEPS: readonly Step[] = [
  installRevocationList,
  recordCertificates,
  // Before the CAs, since a bundle is refused until the node's certificates chain to it.
  renewCertificates,
  installAuthorities,
  endMaintenance,
  // After every step that installs a file, so that one restart takes them all up.
  takeTurn,
  sendReport,
];

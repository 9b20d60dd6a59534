import { installAuthorities } from './authorities.ts';
import { renewCertificates } from './certificates.ts';
import { sendReport } from './report.ts';
import type { Step } from './step.ts';

/** In the order in which a pass runs them. The report comes last, so that it tells of the others. */
export const STEPS: readonly Step[] = [
  // Before the CAs, since a bundle is refused until the node's certificates chain to it.
  renewCertificates,
  installAuthorities,
  sendReport,
];

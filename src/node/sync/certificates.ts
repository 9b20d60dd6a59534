/** Renews the node's certificates in the last third of their life, or when another CA signs. */

import type { X509Certificate } from 'node:crypto';
import type { DesiredState } from '../../contract/sync.ts';
import { caIdOf, certificatesIn, expiresWithCa, isSignedBy } from '../../core/certificates.ts';
import { isoTime } from '../../core/durations.ts';
import { BACKDATE_MS, SECOND_MS } from '../../core/limits.ts';
import { asIssued } from '../../core/revocation/certificates.ts';
import { credentialFault, firstExpiry, LEAVES } from '../credentials.ts';
import type { NodeFolder } from '../node-folder.ts';
import { renewThrough } from '../renew.ts';
import { leavesOf } from '../revocation/own-certificates.ts';
import { briefly, type StepInput, type StepResult } from './step.ts';

type Authorities = DesiredState['authorities'];

function lastThirdBegins({ validFrom, validTo }: X509Certificate): number {
  const [issuedAt, expiresAt] = [Date.parse(validFrom) + BACKDATE_MS, Date.parse(validTo)];
  return expiresAt - Math.max(expiresAt - issuedAt, 0) / 3;
}

function dueAt(leaf: X509Certificate, authority?: Authorities['server']): number {
  if (!authority) return lastThirdBegins(leaf);
  const bundle = certificatesIn(authority.bundle);
  const signers = bundle.filter((ca) => caIdOf(String(ca)) === authority.signer);
  if (!signers.some((signer) => isSignedBy(leaf, signer))) return 0;
  return expiresWithCa(leaf, bundle) ? Infinity : lastThirdBegins(leaf);
}

/** When the node's certificates are to be renewed. Unusable ones are due now. */
function renewalDueAt(folder: NodeFolder, authorities?: Authorities): number {
  if (credentialFault(folder)) return 0;
  return Math.min(
    ...LEAVES.map(([, file, ca]) => {
      const [leaf] = certificatesIn(folder.readCredential(file) ?? '');
      return leaf ? dueAt(leaf, authorities?.[ca === 'peerCa' ? 'peer' : 'server']) : 0;
    }),
  );
}

/** A gate of version 0.1 has no desired state, and can still renew. */
export async function renewCertificates({
  options: { folder },
  record,
  connection,
  desired,
  task,
}: Omit<StepInput, 'desired'> & Partial<StepInput>): Promise<StepResult> {
  const dueInMs = (): number => renewalDueAt(folder, desired?.authorities) - Date.now();
  const leftMs = dueInMs();
  // An edit of the gate's records can put this member's certificate on the list. The others then refuse it.
  const inUse = new Set(leavesOf(folder).map((leaf) => asIssued(leaf).serial));
  const isRevoked = desired?.revocation?.revoked.some(({ serial }) => inUse.has(serial));
  if (leftMs > 0 && !isRevoked && !desired?.mustRenew) return { againInMs: leftMs };
  // Nobody watches this renewal, so the settings are left to a rollout, which can undo them.
  const renewal = { folder, record, node: record.node, keepsSettings: true };
  await briefly(task, (brief) => renewThrough(connection, renewal, brief));
  return {
    done: [`Renewed the certificates. They last until ${isoTime(firstExpiry(folder))}.`],
    againInMs: Math.max(dueInMs(), SECOND_MS),
  };
}

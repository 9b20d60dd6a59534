/** `renew --new-key`. The old key works until the last step, so a kill at any step leaves a member. */

import { generateKey } from '../adapters/pki/keys.ts';
import { isRefusal } from '../client/errors.ts';
import { chainOf, soundCertificatesIn } from '../core/certificates.ts';
import { MAX_REPORTED_CERTIFICATES } from '../core/revocation/records.ts';
import { refuseOtherPeerName } from './config-checks.ts';
import { refuseUnusable } from './credentials.ts';
import type { Connection } from './gate-link.ts';
import { swapKey } from './key-swap.ts';
import { sansOf } from './node-record.ts';
import type { Voter } from './promotion.ts';
import { csrOf, renewThrough, requireMember, type Renewal } from './renew.ts';
import { retry } from './retry.ts';
import { ownCertificates, wasSignedOffline } from './revocation/own-certificates.ts';
import type { Task } from './task.ts';

/** Reports the certificates that were signed offline. Only their key's holder may, so it must be done before the swap. */
async function reportOffline(
  { client }: Connection,
  { folder, record }: Renewal,
  task: Task,
): Promise<void> {
  const trusted = (['serverCa', 'peerCa'] as const).flatMap((which) =>
    soundCertificatesIn(folder.readCredential(which)),
  );
  // One from a retired CA works nowhere, and would make the gate refuse the whole report.
  const offline = ownCertificates(folder)
    .filter((one) => wasSignedOffline(one) && chainOf(one, trusted).length > 1)
    .slice(-MAX_REPORTED_CERTIFICATES);
  if (offline.length === 0) return;
  await retry(task, ({ signal }) =>
    client.recordCertificates(record.id, offline.map(String), { signal }),
  ).catch((error: unknown) => {
    if (!isRefusal(error, 'INVALID_REQUEST')) throw error;
    task.reporter.note(
      `Warning: Not every certificate of the old key will be revoked. ${error.message}`,
    );
  });
}

export async function replaceKey(
  connection: Connection,
  renewal: Renewal,
  task: Task,
): Promise<Voter> {
  const { client, contact } = connection;
  const { folder, record, node } = renewal;
  const key = generateKey();
  const request = {
    csr: await csrOf(renewal),
    newCsr: await folder.csrFor(key),
    sans: sansOf(node),
  };
  await reportOffline(connection, renewal, task);
  const { credentials, promotion } = await retry(task, ({ signal }) =>
    client.renew(record.id, request, { signal }),
  );
  const { serverCert, peerCert, clientCert } = credentials;
  const serverCa = folder.readCredential('serverCa') ?? '';
  const peerCa = folder.readCredential('peerCa') ?? '';
  refuseUnusable(folder, { ...credentials, serverCa, peerCa }, key);
  refuseOtherPeerName(folder.configPath, folder.readConfig() ?? '', credentials);
  swapKey(folder, { key, serverCert, peerCert, clientCert, promotion });

  const withNewKey = { client: client.withToken(promotion.token), contact };
  return renewThrough(withNewKey, { ...renewal, record: requireMember(folder) }, task).catch(
    (error: unknown) => {
      task.reporter.note(
        'The new key is installed. The old one stays valid until this node renews, or runs sync.',
      );
      throw error;
    },
  );
}

/** Installs the revocation list, and has the gate record the certificates that it does not know. */

import { certificatesIn, chainOf } from '../../core/certificates.ts';
import type { NodeReport } from '../../core/node-report.ts';
import { asIssued } from '../../core/revocation/certificates.ts';
import { MAX_REPORTED_CERTIFICATES } from '../../core/revocation/records.ts';
import { counted } from '../../core/wording.ts';
import type { NodeFolder } from '../node-folder.ts';
import type { MemberRecord } from '../node-record.ts';
import { portsWithList } from '../revocation/config.ts';
import { readCopy, SINCE_FILE } from '../revocation/files.ts';
import { installRevocations } from '../revocation/install.ts';
import { ownCertificates } from '../revocation/own-certificates.ts';
import { changedSinceStart } from './running-etcd.ts';
import { briefly, type Step } from './step.ts';

export const installRevocationList: Step = async ({ options: { folder }, desired }) => {
  const added = await installRevocations(folder, desired.revocation?.revoked);
  return {
    done: added > 0 ? [`Put ${counted(added, 'certificate')} on the revocation list.`] : [],
  };
};

export const recordCertificates: Step = async ({ options, record, connection, desired, task }) => {
  const { revocation, authorities } = desired;
  const own = ownCertificates(options.folder);
  if (!revocation) return {};
  const known = new Set([
    ...revocation.recorded,
    ...revocation.revoked.map(({ serial }) => serial),
  ]);
  const signers = certificatesIn(authorities.server.bundle + authorities.peer.bundle);
  const unknown = own
    .filter((one) => !known.has(asIssued(one).serial) && chainOf(one, signers).length > 1)
    .slice(-MAX_REPORTED_CERTIFICATES);
  if (unknown.length === 0) return {};
  await briefly(task, ({ signal }) =>
    connection.client.recordCertificates(record.id, unknown.map(String), { signal }),
  );
  return {
    done: [`Had the gate record the serials of ${counted(unknown.length, 'certificate')}.`],
  };
};

export function revocationReport(
  folder: NodeFolder,
  { listeners }: MemberRecord,
  etcdStartedAt: number | null,
): NonNullable<NodeReport['revocation']> {
  const tag = readCopy(folder.dir)?.tag ?? '';
  if (portsWithList(folder.readConfig() ?? '', folder.revocationListPath) < 2) {
    return { enforcement: 'not-configured', tag };
  }
  if (changedSinceStart(folder, etcdStartedAt, [`tls/${SINCE_FILE}`])?.length) {
    return { enforcement: 'restart-pending', tag };
  }
  return { enforcement: listeners?.allowClientsWithoutCerts ? 'peers-only' : 'on', tag };
}

/** Signs a member's certificates, and records their serials before anybody has them. */

import type { Observation } from '../../core/observation.ts';
import type { AdmissionRecord } from '../../core/records.ts';
import type { Holder } from '../../core/revocation/records.ts';
import {
  KEY_SERIAL_DIGITS,
  RANDOM_SERIAL_DIGITS,
  serialFor,
} from '../../core/revocation/serials.ts';
import { EtcdFault, orFault } from '../../store/etcd.ts';
import type { Components } from '../components.ts';
import type { Issued, NodeKey, Serials } from './issuer.ts';

export const holderOf = (admission: AdmissionRecord, keyId: string, clusterId: string): Holder => ({
  kind: 'member',
  id: `${admission.id}-${keyId}`,
  name: admission.memberName,
  keyId,
  admissionId: admission.id,
  clusterId,
  memberId: admission.memberId,
});

/**
 * Where nothing can be written, as under an alarm, the node still gets its certificates: it may have
 * been added already, or be about to expire. Its `sync` reports them later.
 */
export async function issueRecorded(
  { issuer, serials: store, randomHex }: Components,
  { id: clusterId, origin, records }: Observation,
  admission: AdmissionRecord,
  key: NodeKey,
  sans: readonly string[],
  given?: Serials,
): Promise<Issued> {
  const isFirst =
    key.id === admission.nextKeyId || !records.admissions.some(({ id }) => id === admission.id);
  const signAndRecord = async (serials: Serials): Promise<Issued> => {
    const issued = await issuer.issue(key, sans, serials);
    const { expiresAt } = issued;
    const holder = {
      ...holderOf(admission, key.id, clusterId),
      ...(!isFirst && { unrecordedUntil: expiresAt }),
    };
    const certificates = serials.map((serial) => ({ serial, expiresAt }));
    const recording = await orFault(store.record(origin.url, holder, certificates, { isFirst }));
    if (recording instanceof EtcdFault || recording.kind !== 'full' || serials !== fresh)
      return issued;
    // The record is full, so its newest serials are used again. etcd revokes by serial, so those entries cover both.
    const [server, peer, client] = recording.certificates.slice(-3).map(({ serial }) => serial);
    return server && peer && client ? signAndRecord([server, peer, client]) : issued;
  };
  const newSerial = (): string =>
    serialFor(
      admission.memberId,
      key.id.slice(0, KEY_SERIAL_DIGITS) + randomHex(RANDOM_SERIAL_DIGITS - KEY_SERIAL_DIGITS),
    );
  const fresh: Serials = given ?? [newSerial(), newSerial(), newSerial()];
  return signAndRecord(fresh);
}

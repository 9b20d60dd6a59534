/** From a certificate to what the records keep of it. */

import type { X509Certificate } from 'node:crypto';
import { chainOf, keyIdOf } from '../certificates.ts';
import type { IssuedCertificate } from './records.ts';
import { canonicalSerial } from './serials.ts';

export const asIssued = ({ serialNumber, validTo }: X509Certificate): IssuedCertificate => ({
  serial: canonicalSerial(serialNumber),
  expiresAt: Date.parse(validTo),
});

/** Whether one of `authorities` signed it for this key. No other certificate may be recorded as a node's. */
export const wasIssuedTo = (
  keyId: string,
  certificate: X509Certificate,
  authorities: X509Certificate[],
): boolean => keyIdOf(certificate) === keyId && chainOf(certificate, authorities).length > 1;

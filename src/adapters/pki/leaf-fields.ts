/** The fields that differ from leaf to leaf. A test holds their bytes to the X.509 library's. */

import ipaddr from 'ipaddr.js';
import { isIP } from 'node:net';
import { der, hex, SEQUENCE } from './der.ts';

const SET = 0x31;
const OCTET_STRING = 0x04;
const UTF8_STRING = 0x0c;
const DNS_NAME = 0x82;
const IP_ADDRESS = 0x87;

const OIDS = {
  commonName: hex('0603550403'),
  subjectAltName: hex('0603551d11'),
  extendedKeyUsage: hex('0603551d25'),
  serverAuth: hex('06082b06010505070301'),
  clientAuth: hex('06082b06010505070302'),
};

export type Usage = 'serverAuth' | 'clientAuth';

const listExtension = (oid: Buffer, items: Buffer[]): Buffer =>
  der(SEQUENCE, oid, der(OCTET_STRING, der(SEQUENCE, ...items)));

const altName = (san: string): Buffer =>
  isIP(san) === 0
    ? der(DNS_NAME, Buffer.from(san))
    : der(IP_ADDRESS, Buffer.from(ipaddr.parse(san).toByteArray()));

export const subjectOf = (commonName: string): Buffer =>
  der(
    SEQUENCE,
    der(SET, der(SEQUENCE, OIDS.commonName, der(UTF8_STRING, Buffer.from(commonName)))),
  );

/** `sans` are as `parseSan` gives them. */
export function extensionsOf(usages: readonly Usage[], sans: readonly string[]): Buffer[] {
  const purposes = usages.map((usage) => OIDS[usage]);
  return [
    listExtension(OIDS.extendedKeyUsage, purposes),
    ...(sans.length > 0 ? [listExtension(OIDS.subjectAltName, sans.map(altName))] : []),
  ];
}

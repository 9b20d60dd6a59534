// Copies of the certificates that a holder has had, and what the members' ports say to them.
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseCrl } from '../../src/adapters/pki/x509.ts';
import { canonicalSerial } from '../../src/core/revocation/serials.ts';
import { until } from '../support/until.js';

const PORTS = { server: 2379, client: 2379, peer: 2380 };
/** How etcd's closing of a connection shows. Any other error says nothing about a certificate. */
const CLOSED = /^(ECONNRESET|EPIPE)$/;

export const serialOf = ({ cert }) => canonicalSerial(new X509Certificate(cert).serialNumber);

/** A node's three certificates as they are now, each with the port that takes it. */
export const copyOf = (node) =>
  Object.entries(PORTS).map(([leaf, port]) => ({
    port,
    cert: node.read(`tls/${leaf}.crt`),
    key: node.read('tls/node.key'),
  }));

/** The serials in the file that the node's etcd reads. */
export const listOn = (node) =>
  parseCrl(readFileSync(join(node.dir, 'tls/revoked.crl'))).serials.map(canonicalSerial);

/** What a member says to a new connection: 'accepted' or 'refused'. */
export async function verdict(member, { port, cert, key }) {
  const ca = member.read(port === PORTS.peer ? 'tls/peer-ca.crt' : 'tls/server-ca.crt');
  const options = { host: member.address, port, path: '/version', cert, key, ca, agent: false };
  try {
    const [response] = await once(request(options).end(), 'response');
    response.resume();
    return response.statusCode === 200 ? 'accepted' : `status ${response.statusCode}`;
  } catch (error) {
    if (CLOSED.test(error.code)) return 'refused';
    throw error;
  }
}

/** The different verdicts of all the members on all the certificates. */
export async function verdicts(members, certificates) {
  const all = members.flatMap((member) => certificates.map((one) => verdict(member, one)));
  return [...new Set(await Promise.all(all))];
}

export const untilRefused = (members, certificates) =>
  until(async () => isDeepStrictEqual(await verdicts(members, certificates), ['refused']), {
    what: 'every member to refuse every certificate',
    everyMs: 100,
  });

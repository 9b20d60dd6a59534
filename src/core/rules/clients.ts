/** Who may have a client certificate under which name, and when one is about to expire. */

import { isActiveClient, type ClientRecord } from '../client-record.ts';
import type { Cluster } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import { FieldReader, type Cause } from '../findings.ts';
import type { Grant } from '../grants.ts';
import { InvalidValue, quoted } from '../input.ts';
import { EXPIRY_WARNING_MS, MAX_CLIENTS } from '../limits.ts';
import { DEFAULT_PEER_COMMON_NAME } from '../peers.ts';
import type { Policy } from '../policy.ts';
import { forbidden } from './claims.ts';
import type { Warning } from './warnings.ts';

/** X.509 allows a common name 64 characters. */
const NAME = /^[a-z0-9]([\w.-]{0,62}[a-z0-9])?$/i;

/** The case is kept, because it matters in the name of an etcd user. */
export function parseClientName(text: string): string {
  if (NAME.test(text)) return text;
  throw new InvalidValue(
    text === '' ? 'is empty' : `is ${quoted(text)}, which cannot name a client`,
    'Use up to 64 letters and digits, with hyphens, dots or underscores between them.',
  );
}

/** Throws a Refusal for a wrong one. */
export function readClientName(text: string): string {
  const reader = new FieldReader();
  const name = reader.read('name', text, parseClientName);
  reader.finish();
  return name;
}

/** With etcd's auth on, a client with one of these names would have that user's rights. */
export function nameIsNotReserved(
  { members }: Cluster,
  { etcdUser, peerCommonName }: Policy,
  name: string,
): Cause[] {
  const ofMembers = [
    ...['etcd-server', 'etcd-client', DEFAULT_PEER_COMMON_NAME, peerCommonName],
    // kubeadm and many hand-built clusters put a member's name in its certificates.
    ...members.flatMap((member) => [member.name, member.nodeName, member.peerCommonName]),
  ];
  const owners: [owner: string, names: (string | null | undefined)[]][] = [
    ["etcd's superuser", ['root']],
    ['the gate', [etcdUser]],
    ['a member', ofMembers],
  ];
  const [owner] =
    owners.find(([, names]) => names.some((own) => own?.toLowerCase() === name.toLowerCase())) ??
    [];
  if (owner === undefined) return [];
  return [
    forbidden(
      `The name ${name} belongs to ${owner}, and etcd takes a certificate's name as its user.`,
      "Give the client a name of its own. With etcd's auth on, grant that user the role that it needs.",
      'name',
    ),
  ];
}

export const keyWasRevoked = (name: string): Cause =>
  forbidden(
    `That key was revoked with the client ${name}.`,
    'Make a new key. joingate client issue makes one in an empty folder.',
    'csr',
  );

/** One name has one key, so that revoking a client shuts out exactly one holder. */
export function nameIsFree(record: ClientRecord | null, keyId: string, now: number): Cause[] {
  if (!record) return [];
  const { name } = record;
  if (record.keyId === keyId) return record.revokedAt === null ? [] : [keyWasRevoked(name)];
  if (!isActiveClient(record, now)) return [];
  return [
    {
      code: 'NAME_CONFLICT',
      field: 'name',
      message: `The client ${name} exists, with another key.`,
      remedy: `Give each host its own name. If that key is lost or no longer used, run: joingate client revoke ${name}`,
    },
  ];
}

export const tooManyClients = (): Cause =>
  forbidden(
    `The gate keeps records of ${MAX_CLIENTS} clients, and none of them is revoked or has expired.`,
    'Revoke one that is no longer used. To see the names, run: joingate client list',
  );

export const noSuchClient = (name: string): Cause => ({
  code: 'NOT_FOUND',
  field: 'name',
  message: `The gate has no record of a client ${name}.`,
  remedy: 'To see the names, run: joingate client list',
});

const ISSUE_AGAIN =
  'If it should have access again, an operator must repeat joingate client issue.';

export const notRevokedClient = ({ name, revokedAt }: ClientRecord): Cause[] =>
  revokedAt === null
    ? []
    : [forbidden(`The client ${name} was revoked on ${isoTime(revokedAt)}.`, ISSUE_AGAIN)];

/** A client's own token works only while its name has not been revoked or given to another key. */
export function isOwnClient(record: ClientRecord, grant: Grant): Cause[] {
  if (grant.role !== 'client') return [];
  if (grant.clientId === record.id) return notRevokedClient(record);
  return [forbidden(`This token is not that of the client ${record.name}.`, ISSUE_AGAIN)];
}

export const isClientsKey = ({ name, keyId }: ClientRecord, offeredKeyId: string): Cause[] =>
  keyId === offeredKeyId
    ? []
    : [
        forbidden(
          `The CSR is not for the key of the client ${name}.`,
          "Sign the request with the client's own key, client.key. For a new key, revoke the client and issue it again.",
          'csr',
        ),
      ];

export const clientUnconfirmed = (name: string): Cause => ({
  code: 'CHANGE_UNCONFIRMED',
  message: `The change to the client ${name} was sent, and etcd did not confirm it. It may have taken effect.`,
  remedy:
    'The same request can be repeated safely. To see the clients now, run: joingate client list',
});

/** A short-lived certificate is reported only in the last third of its life. */
export const expiringClients = (clients: readonly ClientRecord[], now: number): Warning[] =>
  clients
    .filter(({ revokedAt }) => revokedAt === null)
    .filter(({ expiresAt, ttlMs }) => expiresAt - now <= Math.min(EXPIRY_WARNING_MS, ttlMs / 3))
    .map(({ name, expiresAt }) => {
      // Its token expires with its certificate.
      const [tense, fix] =
        expiresAt > now
          ? ['expires', 'use joingate client renew']
          : ['expired', `repeat joingate client issue ${name}`];
      return {
        code: 'CERTIFICATE_EXPIRING',
        message: `The certificate of the client ${name} ${tense} on ${isoTime(expiresAt)}.`,
        remedy: `On its host, ${fix} with its folder as --out. If it is no longer used, run: joingate client revoke ${name}`,
      };
    });

/** The certificates of applications. */

import { hostAndPort } from '../../core/addresses.ts';
import { caIdsOf } from '../../core/certificates.ts';
import type { ClientRecord } from '../../core/client-record.ts';
import { votersOf, type Cluster } from '../../core/cluster.ts';
import { FieldReader, Refusal } from '../../core/findings.ts';
import type { Grant } from '../../core/grants.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { LOCAL_SANS } from '../../core/names.ts';
import type { Observation } from '../../core/observation.ts';
import {
  planCertificate,
  planClientStatus,
  planRecordCertificate,
  planRevokeClient,
  roomAmong,
  type CertificateOrder,
  type CertificateRequest,
  type SignedCertificate,
} from '../../core/plans/clients.ts';
import type { RecordRef } from '../../core/records.ts';
import {
  clientUnconfirmed,
  keyWasRevoked,
  parseClientName,
  readClientName,
} from '../../core/rules/clients.ts';
import { clientLeftOffList } from '../../core/rules/revocation-gaps.ts';
import type { Warning } from '../../core/rules/warnings.ts';
import { EtcdFault, orFault } from '../../store/etcd.ts';
import { interrupted } from '../../store/faults.ts';
import type { Components } from '../components.ts';
import { requireKey, type NodeKey } from './issuer.ts';

export interface ClientFields {
  name: string;
  csr: string;
  ttlSeconds?: number;
  isRenewal: boolean;
}

export interface ClientView {
  record: ClientRecord;
  ca: string;
  endpoints: string[];
}

export interface IssuedToClient extends ClientView {
  certificate: string;
  token: string;
}

interface Ordered {
  request: CertificateRequest;
  order: CertificateOrder;
  key: NodeKey;
  /** Of a voter that has just been seen healthy. */
  url: string;
}

const isLocalUrl = (url: string): boolean => LOCAL_SANS.includes(hostAndPort(url)?.host ?? '');

/** One URL for each voter. A learner serves no application. */
const endpointsOf = (cluster: Cluster): string[] =>
  votersOf(cluster)
    .flatMap(({ clientUrls }) => clientUrls.find((url) => !isLocalUrl(url)) ?? clientUrls[0] ?? [])
    .sort();

const recordsOf = (...names: (string | undefined)[]): RecordRef[] =>
  names.flatMap((id) => (id === undefined ? [] : { kind: 'client', id }));

export async function clientStatus(
  { executor, issuer }: Components,
  text: string,
  grant: Grant,
): Promise<ClientView> {
  const name = readClientName(text);
  const { result: record, observation } = await executor.record({
    plan: (observed) => planClientStatus(observed, { name, grant }),
    grant,
    records: recordsOf(name),
  });
  return { record, ca: issuer.trust().server.bundle, endpoints: endpointsOf(observation) };
}

/** Checks a request, and signs and writes nothing. The dry run uses it too. */
export async function orderCertificate(
  { clients, clock, executor, issuer, policy }: Components,
  { csr, ttlSeconds, isRenewal, ...fields }: ClientFields,
  grant: Grant,
): Promise<Ordered> {
  const reader = new FieldReader();
  const name = reader.read('name', fields.name, parseClientName);
  const key = await requireKey(issuer, reader, csr);
  const room = roomAmong(isRenewal ? [] : await clients.get(), clock.now());
  const ttlMs = ttlSeconds === undefined ? null : ttlSeconds * SECOND_MS;
  const request = { name, grant, keyId: key.id, isRenewal, ttlMs, room, policy };
  const { result: order, observation } = await executor.record({
    plan: (observed) => planCertificate(observed, request),
    grant,
    records: recordsOf(name, room.spare),
  });
  return { request, order, key, url: observation.origin.url };
}

/** The serial is stored before anybody has the certificate, so a revocation cannot miss it. */
async function signRecorded(
  components: Components,
  ordered: Ordered,
  reusedSerial?: string,
): Promise<{ certificate: string; ca: string; signed: SignedCertificate }> {
  const { issuer, serials, randomHex } = components;
  const { request, order, key, url } = ordered;
  const { name, keyId } = request;
  // With this first digit it has no leading zero, and does not look like a member's.
  const serial = reusedSerial ?? `1${randomHex(32).slice(1)}`;
  const { pem, ca, expiresAt } = await issuer.issueClient(key, name, order.ttlMs, serial);
  const holder = { kind: 'client', id: order.id, name, keyId } as const;
  const recording = await orFault(serials.record(url, holder, [{ serial, expiresAt }]));
  if (recording instanceof EtcdFault) throw interrupted(recording);
  if (recording.kind === 'revoked') throw new Refusal(keyWasRevoked(name));
  if (recording.kind === 'recorded')
    return { certificate: pem, ca, signed: { serial, expiresAt, caIds: caIdsOf(ca) } };
  // The record is full, so its newest serial is used again. etcd revokes by serial, so that entry covers both.
  return signRecorded(components, ordered, recording.certificates.at(-1)?.serial);
}

export async function issueClient(
  components: Components,
  fields: ClientFields,
  grant: Grant,
): Promise<IssuedToClient> {
  const { executor, randomHex, serials, signer } = components;
  const ordered = await orderCertificate(components, fields, grant);
  const { request, order, url } = ordered;
  const { certificate, ca, signed } = await signRecorded(components, ordered);
  const { result: record, observation } = await executor.record({
    plan: (observed) => planRecordCertificate(observed, request, signed),
    grant,
    records: recordsOf(request.name, request.room.spare),
  });
  // Its certificates have expired or are on the list, so this only deletes its record of serials.
  if (order.dropped)
    await serials.revoke(url, { kind: 'client', id: order.dropped.id }).catch(() => undefined);
  const token = signer.sign({
    id: randomHex(16),
    role: 'client',
    clientId: record.id,
    holder: `client:${record.name}`,
    expiresAt: record.expiresAt,
    name: null,
    cidr: null,
  });
  return { record, ca, endpoints: endpointsOf(observation), certificate, token };
}

/** The list comes first, so that no failure leaves a client shown as revoked, with its serials not on it. */
export async function revokeClient(
  { executor, serials }: Components,
  text: string,
  grant: Grant,
): Promise<{ record: ClientRecord; changed: boolean; warnings: Warning[] }> {
  const name = readClientName(text);
  const operation = {
    plan: (observed: Observation) => planRevokeClient(observed, { name, grant }),
    grant,
    records: recordsOf(name),
  };
  const { result: expected, observation } = await executor.dryRun(operation);
  const { url } = observation.origin;
  const putOnList = ({ id }: ClientRecord): Promise<void> =>
    serials.revoke(url, { kind: 'client', id });
  try {
    await putOnList(expected.record);
    const { result } = await executor.record(operation);
    // It may have been given a certificate in between.
    await putOnList(result.record);
    const warnings = clientLeftOffList(observation, await serials.readList(url), result.record);
    return { ...result, warnings };
  } catch (error) {
    const isUnclear = error instanceof Refusal && error.code !== 'RECORD_DAMAGED';
    throw isUnclear ? new Refusal(clientUnconfirmed(name)) : error;
  }
}

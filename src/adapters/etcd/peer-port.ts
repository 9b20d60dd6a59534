import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import { httpsUrl, type HostAndPort } from '../../core/addresses.ts';
import { parseJson } from '../../core/input.ts';
import type { PeerProblem, PeerTls } from '../../core/peers.ts';
import { canonicalSerial } from '../../core/revocation/serials.ts';
import { HttpPool, timeoutSignal } from '../../net/http-pool.ts';
import {
  EtcdFault,
  PeerFault,
  timedOut,
  type ListedMember,
  type PeerAnswer,
} from '../../store/etcd.ts';
import { socketFault } from './faults.ts';
import type { Link } from './links.ts';

/** Only a new connection shows that the port still accepts one, and which certificate it has now. */
const MAX_AGE_MS = 1000;
const MAX_ANSWER_BYTES = 1024 ** 2;
/** clientAuth, and any usage. */
const CLIENT_USAGES = ['1.3.6.1.5.5.7.3.2', '2.5.29.37.0'];

/** By the code of Node's error. The first match counts. */
const PROBLEMS: readonly [RegExp, PeerProblem][] = [
  [/^(ENOTFOUND|EAI_AGAIN)$/, 'unresolved'],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'plain'],
  [/ALERT_UNKNOWN_CA/, 'ca-rejected'],
  [/ALERT_BAD_CERTIFICATE/, 'name-rejected'],
  [/ALTNAME_INVALID/, 'wrong-host'],
  [/DEPTH_ZERO_SELF_SIGNED/, 'self-signed'],
  [/^UNABLE_TO_|SELF_SIGNED_CERT_IN_CHAIN|CERT_SIGNATURE_FAILURE/, 'other-ca'],
  [/^INVALID_PURPOSE$/, 'client-only'],
  [/^CERT_|^INVALID_CA$/, 'bad-certificate'],
];

/** Node would take the common name for a host name, and a joiner's etcd would not. */
const checkAsEtcdDoes: typeof checkServerIdentity = (host, certificate) =>
  checkServerIdentity(host, { ...certificate, subject: { ...certificate.subject, CN: '' } });

interface PeerMember {
  id?: string;
  name?: string;
  isLearner?: boolean;
  peerURLs?: string[];
  clientURLs?: string[];
}

/** The IDs are 64-bit numbers, which JSON.parse would round, so they are made hex texts first. */
function membersIn(body: string): ListedMember[] | undefined {
  const listed = parseJson(
    body.replace(/"id":(\d+)/g, (_match, id: string) => `"id":"${BigInt(id).toString(16)}"`),
  );
  if (!Array.isArray(listed)) return undefined;
  return (listed as (PeerMember | null)[]).map((member) => ({
    id: member?.id ?? '',
    name: member?.name ?? '',
    isLearner: member?.isLearner ?? false,
    peerUrls: member?.peerURLs ?? [],
    clientUrls: member?.clientURLs ?? [],
  }));
}

/** A member's peer port, which names its cluster to anyone with a certificate from the peer CA. */
export class PeerPort implements Link {
  readonly #pool: HttpPool;
  readonly #openedAt = Date.now();
  #certificateExpiresAt: number | null = null;
  #commonName: string | null = null;
  #tls: PeerTls | undefined;
  #serial: string | undefined;

  constructor(at: HostAndPort, tls: ConnectionOptions) {
    this.#pool = new HttpPool(httpsUrl(at.host, at.port), {
      tls: {
        ...tls,
        checkServerIdentity: (_name, certificate) => checkAsEtcdDoes(at.host, certificate),
      },
      // The probe's own timeout covers connecting.
      connectTimeout: 0,
      maxResponseSize: MAX_ANSWER_BYTES,
      onCertificate: (socket) => {
        const {
          valid_to,
          subject,
          serialNumber,
          ext_key_usage: usages,
          modulus,
        } = socket.getPeerCertificate();
        this.#tls = {
          isServerOnly: usages?.every((usage) => !CLIENT_USAGES.includes(usage)) ?? false,
          // A server names its algorithms only when it asks for a certificate.
          isOpenToAll: socket.getSharedSigalgs().length === 0,
          hasRsaKey: modulus !== undefined,
          speaksTls13: socket.getProtocol() === 'TLSv1.3',
        };
        this.#serial = canonicalSerial(serialNumber);
        this.#certificateExpiresAt = Date.parse(valid_to);
        this.#commonName = (subject as Partial<typeof subject> | undefined)?.CN?.toString() ?? null;
      },
    });
  }

  async probe(timeoutMs: number): Promise<PeerAnswer> {
    const signal = timeoutSignal(timeoutMs);
    const { headers, body } = await this.#pool
      .request({ method: 'GET', path: '/members', signal })
      .catch((error: unknown) => {
        throw signal.aborted ? timedOut() : this.#faultOf(error as Error);
      });
    const clusterId = headers['x-etcd-cluster-id'];
    if (typeof clusterId !== 'string' || !/^[0-9a-f]{1,16}$/.test(clusterId)) {
      const fault = new EtcdFault('unavailable', "what answers is not etcd's peer port");
      throw new PeerFault(fault, 'foreign', this.#commonName);
    }
    return {
      clusterId,
      certificateExpiresAt: this.#certificateExpiresAt,
      commonName: this.#commonName ?? '',
      tls: this.#tls,
      serial: this.#serial,
      members: membersIn(body.toString()),
    };
  }

  /** False if it does not say. etcd 3.4 has no such path. */
  isDowngrading(timeoutMs: number): Promise<boolean> {
    return this.#pool
      .request({ method: 'GET', path: '/downgrade/enabled', signal: timeoutSignal(timeoutMs) })
      .then(
        ({ body }) => body.toString() === 'true',
        () => false,
      );
  }

  #faultOf(error: NodeJS.ErrnoException): EtcdFault {
    const [, problem = 'closed'] = PROBLEMS.find(([code]) => code.test(error.code ?? '')) ?? [];
    return new PeerFault(socketFault(error), problem, this.#commonName);
  }

  isSpent(now: number): boolean {
    return Math.abs(now - this.#openedAt) > MAX_AGE_MS;
  }

  close(): void {
    void this.#pool.close();
  }
}

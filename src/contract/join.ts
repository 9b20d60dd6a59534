import Type, { type Static } from 'typebox';
import type { EtcdConfig as EtcdConfigValues } from '../core/etcd-config.ts';
import { MAX_CSR_BYTES, MAX_SANS, MIN_ADMISSION_TTL_MS, SECOND_MS } from '../core/limits.ts';
import { CLUSTER_KINDS } from '../core/names.ts';
import { IssuedCertificate } from '../core/revocation/records.ts';
import { CLOSED, Finding, flag, HexId, MemberRef, nullable, oneOf, Time } from './common.ts';
import { Member } from './members.ts';

const Port = Type.Integer({ minimum: 1, maximum: 65535 });
const Csr = Type.String({
  maxLength: MAX_CSR_BYTES,
  description: 'PEM. Only its key is used: P-256, P-384, Ed25519, or RSA of 2048 bits or more.',
});
const Sans = Type.Array(Type.String(), {
  maxItems: MAX_SANS,
  description: 'More IPs and DNS names for the certificates.',
});
const AdmissionState = oneOf(['admitted', 'promoted']);

export const JoinQuery = Type.Object(
  { dryRun: Type.Optional(flag('Runs the checks and changes nothing.')) },
  CLOSED,
);

export const JoinRequest = Type.Object(
  {
    name: Type.String({ description: "The node's DNS name." }),
    address: Type.String({ description: 'The unicast IP at which the others reach it.' }),
    csr: Type.Optional(Csr),
    peerPort: Type.Optional(Port),
    clientPort: Type.Optional(Port),
    sans: Type.Optional(Sans),
    etcdVersion: Type.Optional(Type.String({ maxLength: 64 })),
    time: Type.Optional(Time),
    ttlSeconds: Type.Optional(Type.Integer({ minimum: MIN_ADMISSION_TTL_MS / SECOND_MS })),
    replace: Type.Optional(Type.Boolean()),
    replaceDead: Type.Optional(
      Type.Boolean({
        description:
          'Join as a spare: remove any dead voters first, and take CLUSTER_FULL as retryable.',
      }),
    ),
  },
  { ...CLOSED, description: '`csr` is required unless this is a dry run.' },
);
export type JoinRequest = Static<typeof JoinRequest>;

export const EtcdConfig = Type.Unsafe<EtcdConfigValues>({
  type: 'object',
  description: "Keys for etcd's config file. Paths and addresses are the node's own.",
  additionalProperties: { type: ['string', 'number', 'boolean'] },
});

const Listeners = Type.Object(
  {
    metricsPort: Type.Optional(
      Type.Integer({ description: 'Plain HTTP, for `listen-metrics-urls`.' }),
    ),
    cipherSuites: Type.Optional(Type.Array(Type.String())),
    peerCommonName: Type.Optional(Type.String({ description: 'The CN to require of peers.' })),
    allowClientsWithoutCerts: Type.Optional(Type.Boolean()),
  },
  { ...CLOSED, description: "What the gate's settings ask of the member's ports." },
);

export const Credentials = Type.Object(
  {
    serverCert: Type.String(),
    peerCert: Type.String(),
    clientCert: Type.String(),
    serverCa: Type.String(),
    peerCa: Type.String(),
  },
  CLOSED,
);
export type Credentials = Static<typeof Credentials>;

export const Revoked = Type.Array(Type.Object(IssuedCertificate.properties, CLOSED), {
  description: 'The certificates to refuse, each until it expires, in milliseconds since 1970.',
});

export const Promotion = Type.Object({ url: Type.String(), token: Type.String() }, CLOSED);
export type Promotion = Static<typeof Promotion>;

/** The join result, which a renewal also returns. The record in etcd is core's `Admission`. */
export const Admission = Type.Object(
  {
    id: Type.String(),
    state: AdmissionState,
    clusterId: HexId,
    member: Member,
    kind: Type.Optional(oneOf(CLUSTER_KINDS)),
    etcdConfig: EtcdConfig,
    listeners: Type.Optional(Listeners),
    credentials: Credentials,
    revoked: Type.Optional(Revoked),
    promotion: Promotion,
    expiresAt: nullable(Time),
    warnings: Type.Array(Finding),
    replaced: Type.Optional(Type.Array(MemberRef)),
  },
  CLOSED,
);
export type Admission = Static<typeof Admission>;

export const Admissible = Type.Object(
  {
    state: oneOf(['admissible']),
    warnings: Type.Array(Finding),
    replaced: Type.Optional(Type.Array(MemberRef, { description: 'Who would be removed.' })),
  },
  CLOSED,
);
export type Admissible = Static<typeof Admissible>;

export const JoinStatus = Type.Object(
  {
    id: Type.String(),
    state: AdmissionState,
    member: Member,
    progress: Type.Object(
      {
        stage: oneOf(['unstarted', 'unreachable', 'catching-up', 'ready', 'voting']),
        lagEntries: nullable(Type.Integer()),
        message: Type.String(),
      },
      CLOSED,
    ),
    expiresAt: nullable(Time),
  },
  CLOSED,
);
export type JoinStatus = Static<typeof JoinStatus>;

export const Promoted = Type.Object(
  { state: oneOf(['promoted']), member: Member, warnings: Type.Array(Finding) },
  CLOSED,
);
export type Promoted = Static<typeof Promoted>;

export const RenewRequest = Type.Object(
  {
    csr: Csr,
    newCsr: Type.Optional(
      Type.String({
        maxLength: MAX_CSR_BYTES,
        description: 'The answer is then for this key. A renewal with it ends the old key.',
      }),
    ),
    address: Type.Optional(Type.String({ description: 'A new address moves a dead voter.' })),
    sans: Type.Optional(Sans),
  },
  { ...CLOSED, description: 'Without `sans`, the certificates keep the ones they have.' },
);
export type RenewRequest = Static<typeof RenewRequest>;

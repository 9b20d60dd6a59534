import Type, { type Static } from 'typebox';
import { MAX_CLIENT_TTL_MS, SECOND_MS } from '../core/limits.ts';
import { CLOSED, Finding, nullable, oneOf, Time } from './common.ts';

export const ClientParams = Type.Object({ name: Type.String() });

const csr = Type.String({ description: 'PEM. The gate takes only its key.' });

export const ClientRequest = Type.Object(
  {
    name: Type.String({ description: "The certificate's common name, and so an etcd user's." }),
    csr,
    ttlSeconds: Type.Optional(
      Type.Integer({
        minimum: 1,
        maximum: MAX_CLIENT_TTL_MS / SECOND_MS,
        description: 'Also for each renewal. Defaults to 365 days.',
      }),
    ),
  },
  CLOSED,
);
export type ClientRequest = Static<typeof ClientRequest>;

export const ClientRenewRequest = Type.Object({ csr }, CLOSED);
export type ClientRenewRequest = Static<typeof ClientRenewRequest>;

const clientFields = {
  name: Type.String(),
  state: oneOf(['active', 'expired', 'revoked']),
  keyId: Type.String(),
  serial: Type.String({ description: 'Of its newest certificate, like `expiresAt`.' }),
  issuedAt: Time,
  expiresAt: Time,
  ttlSeconds: Type.Integer(),
  caIds: Type.Array(Type.String(), {
    description: 'The CAs that it was last given. The first signed its newest certificate.',
  }),
  createdAt: Time,
  createdBy: Type.String(),
  revokedAt: nullable(Time),
};

export const ClientInfo = Type.Object(clientFields, CLOSED);
export type ClientInfo = Static<typeof ClientInfo>;

export const ClientList = Type.Object({ clients: Type.Array(ClientInfo) }, CLOSED);
export type ClientList = Static<typeof ClientList>;

const statusFields = {
  ...clientFields,
  ca: Type.String({ description: 'PEM: the CAs to verify the members with, as they are now.' }),
  endpoints: Type.Array(Type.String(), { description: "The voters' client URLs." }),
};

export const ClientStatus = Type.Object(statusFields, CLOSED);
export type ClientStatus = Static<typeof ClientStatus>;

export const IssuedClient = Type.Object(
  {
    ...statusFields,
    certificate: Type.String({ description: 'PEM.' }),
    token: Type.String({ description: 'Renews this client, until the certificate expires.' }),
  },
  CLOSED,
);
export type IssuedClient = Static<typeof IssuedClient>;

export const ClientRevocation = Type.Object(
  {
    ...clientFields,
    changed: Type.Boolean({ description: 'False if it was revoked before.' }),
    warnings: Type.Array(Finding, {
      description: 'Says so if the revocation list had no room for its certificates.',
    }),
  },
  CLOSED,
);
export type ClientRevocation = Static<typeof ClientRevocation>;

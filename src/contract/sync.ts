import Type, { type Static } from 'typebox';
import { NodeReport } from '../core/node-report.ts';
import { MAX_REPORTED_CERTIFICATES } from '../core/revocation/records.ts';
import { CLOSED } from './common.ts';
import { Revoked } from './join.ts';

export const NodeReportBody = Type.Object(NodeReport.properties, CLOSED);

const Authority = Type.Object(
  {
    bundle: Type.String({ description: 'The CAs to trust, as PEM.' }),
    signer: Type.String({
      description: "The CA that signs now: the first 32 hex digits of its public key's SHA-256.",
    }),
  },
  CLOSED,
);

export const DesiredState = Type.Object(
  {
    tag: Type.String({ description: 'It changes whenever another field does.' }),
    authorities: Type.Object({ server: Authority, peer: Authority }, CLOSED),
    rollout: Type.Optional(
      Type.Object(
        {
          id: Type.String(),
          restarted: Type.Optional(
            Type.Integer({
              description:
                'How many members have had their turn. Absent if this one has only its lock to release.',
            }),
          ),
        },
        { ...CLOSED, description: 'Present while the node must ask for its turn in a rollout.' },
      ),
    ),
    mustRenew: Type.Optional(
      Type.Boolean({
        description: "The node's old key stays valid until it renews with the new one.",
      }),
    ),
    revocation: Type.Optional(
      Type.Object(
        {
          revoked: Revoked,
          recorded: Type.Array(Type.String(), {
            description: "The serials on record for this node's key.",
          }),
        },
        { ...CLOSED, description: 'Absent while the gate cannot be sure of the members.' },
      ),
    ),
    report: Type.Optional(
      Type.Object(NodeReport.properties, {
        ...CLOSED,
        description: "The node's last report, so that it sends only one that differs.",
      }),
    ),
  },
  CLOSED,
);
export type DesiredState = Static<typeof DesiredState>;

export const DesiredStateQuery = Type.Object(
  {
    known: Type.Optional(
      Type.String({
        maxLength: 64,
        description: 'With `Prefer: wait`, the answer is held back while this is still the tag.',
      }),
    ),
  },
  CLOSED,
);

export const CertificatesBody = Type.Object(
  {
    certificates: Type.Array(Type.String({ description: "PEM, for this node's key." }), {
      minItems: 1,
      maxItems: MAX_REPORTED_CERTIFICATES,
    }),
  },
  CLOSED,
);

/** What a node's `sync` says about its own host. The gate cannot check it, so no safety rule rests on it. */

import Type, { type Static } from 'typebox';

export const NodeReport = Type.Object({
  watches: Type.Boolean({ description: 'It was sent by `sync --watch`.' }),
  controlsEtcd: Type.Boolean({ description: 'That `sync` has `--start` and `--stop`.' }),
  awaitingRestart: Type.Array(Type.String({ pattern: '^[a-z][a-z./-]{0,63}$' }), {
    maxItems: 8,
    description: 'The files that etcd reads only as it starts, and that have changed since.',
  }),
  settings: Type.Optional(
    Type.Record(
      Type.String(),
      Type.Union([Type.String({ maxLength: 2000 }), Type.Number(), Type.Boolean()]),
      {
        maxProperties: 64,
        propertyNames: { maxLength: 64 },
        description: "The gate's settings that the node has, for a rollout's dry run.",
      },
    ),
  ),
  revocation: Type.Optional(
    Type.Object(
      {
        enforcement: Type.Enum(['on', 'peers-only', 'restart-pending', 'not-configured']),
        tag: Type.String({
          pattern: '^[0-9a-f]{0,16}$',
          description: "Names the gate's last list that the node has installed.",
        }),
      },
      { additionalProperties: false },
    ),
  ),
});
export type NodeReport = Static<typeof NodeReport>;

/** Under the admission's ID, which outlasts a new key and a recovery. */
export const NodeReportRecord = Type.Object({
  admissionId: Type.String(),
  reportedAt: Type.Number(),
  report: NodeReport,
});
export type NodeReportRecord = Static<typeof NodeReportRecord>;

import Type, { type Static } from 'typebox';
import { CLUSTER_KINDS } from '../core/names.ts';
import { CLOSED, Finding, flag, HexId, nullable, oneOf, Time } from './common.ts';
import { Rollout } from './rollout.ts';

export const Member = Type.Object(
  {
    id: HexId,
    name: Type.String({ description: 'Empty if another tool added it, and it has never started.' }),
    nodeName: nullable(Type.String()),
    role: oneOf(['voter', 'learner']),
    isLeader: Type.Boolean(),
    state: oneOf(
      ['healthy', 'unstarted', 'catching-up', 'unhealthy', 'unreachable', 'foreign'],
      '`foreign` means that something else answers at its address.',
    ),
    peerUrls: Type.Array(Type.String()),
    clientUrls: Type.Array(Type.String()),
    version: nullable(Type.String()),
    dbSizeBytes: nullable(Type.Integer()),
    lagEntries: nullable(Type.Integer()),
    latencyMs: nullable(Type.Number()),
    certificateExpiresAt: nullable(Time),
    maintenance: Type.Optional(
      Type.Object(
        {
          actor: Type.String({ description: 'Who began it.' }),
          owner: Type.Optional(Type.String({ description: 'The job that will end it.' })),
          since: Time,
          overdueAt: Time,
        },
        { ...CLOSED, description: 'Present while it holds the maintenance lock.' },
      ),
    ),
    node: Type.Optional(
      nullable(
        Type.Object(
          { name: Type.String() },
          {
            ...CLOSED,
            description:
              'Its Kubernetes Node, or null if it has none. Absent without --kubeconfig, and while the Nodes are unknown.',
          },
        ),
      ),
    ),
  },
  CLOSED,
);
export type Member = Static<typeof Member>;

export const Quorum = Type.Object(
  {
    available: Type.Boolean(),
    voters: Type.Integer(),
    healthy: Type.Integer({ description: 'A voter in maintenance does not count.' }),
    needed: Type.Integer(),
    faultTolerance: Type.Integer({ description: 'How many more voters may fail.' }),
  },
  CLOSED,
);
export type Quorum = Static<typeof Quorum>;

export const Recovery = Type.Object(
  {
    survivor: Type.Object({ id: HexId, name: Type.String(), appliedIndex: Type.Integer() }, CLOSED),
    steps: Type.Array(
      Type.Object({ text: Type.String(), command: Type.Optional(Type.String()) }, CLOSED),
    ),
  },
  {
    ...CLOSED,
    description: 'Without quorum: the last resort, if the dead members cannot be restarted.',
  },
);
export type Recovery = Static<typeof Recovery>;

export const MemberList = Type.Object(
  {
    clusterId: HexId,
    kind: oneOf(CLUSTER_KINDS),
    leaderId: nullable(HexId),
    observedAt: Time,
    admitting: Type.Boolean({
      description: 'False while any finding holds joins back, even one that `isNormal`.',
    }),
    quorum: Quorum,
    members: Type.Array(Member),
    formerVoters: Type.Optional(
      Type.Array(Member, {
        description:
          'The voters from before a recovery that may still come back. They are no members.',
      }),
    ),
    findings: Type.Array(Finding, { description: 'Worst first.' }),
    rollout: Type.Optional(
      Type.Object(Rollout.properties, {
        ...CLOSED,
        description: 'Present while one is running or halted.',
      }),
    ),
    recovery: Type.Optional(Recovery),
  },
  CLOSED,
);
export type MemberList = Static<typeof MemberList>;

export const MembersQuery = Type.Object({
  thorough: Type.Optional(
    flag("Also reads each voter's metrics and compares their data, which can take many seconds."),
  ),
});

export const RemovalQuery = Type.Object(
  {
    dryRun: Type.Optional(flag('Previews the removal.')),
    force: Type.Optional(flag('Removes a voter that answers. Never overrides QUORUM_AT_RISK.')),
  },
  CLOSED,
);

export const Removal = Type.Object(
  { removed: Member, quorum: Quorum, warnings: Type.Array(Finding) },
  CLOSED,
);
export type Removal = Static<typeof Removal>;

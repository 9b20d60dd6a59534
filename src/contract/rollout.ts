import Type, { type Static } from 'typebox';
import { MAX_LOG_COLUMNS, MAX_LOG_LINES } from '../core/limits.ts';
import { ROLLOUT_STATES } from '../core/rollout.ts';
import { CLOSED, Finding, flag, HexId, MemberRef, nullable, oneOf, Time } from './common.ts';

const Line = Type.String({ maxLength: MAX_LOG_COLUMNS });

const failureFields = {
  reason: Line,
  log: Type.Array(Line, { maxItems: MAX_LOG_LINES, description: "The end of etcd's log." }),
  isBack: Type.Boolean({ description: 'Whether it runs again, with its old configuration.' }),
};

export const Rollout = Type.Object(
  {
    id: Type.String(),
    state: oneOf(ROLLOUT_STATES),
    actor: Type.String(),
    startedAt: Time,
    members: Type.Array(
      Type.Object(
        {
          id: HexId,
          name: Type.String(),
          state: oneOf(['restarted', 'restarting', 'failed', 'waiting']),
        },
        CLOSED,
      ),
      { description: 'Those that have had their turn come first.' },
    ),
    halt: Type.Optional(Type.Object({ member: MemberRef, ...failureFields }, CLOSED)),
    findings: Type.Array(Finding, { description: 'Why it does not go on.' }),
  },
  CLOSED,
);
export type Rollout = Static<typeof Rollout>;

export const RolloutStatus = Type.Object({ rollout: nullable(Rollout) }, CLOSED);
export type RolloutStatus = Static<typeof RolloutStatus>;

export const RolloutQuery = Type.Object(
  {
    dryRun: Type.Optional(flag('Shows the differences, and starts nothing.')),
    force: Type.Optional(flag('Accepts the outages of a cluster with one or two voters.')),
  },
  CLOSED,
);

const Difference = Type.Object(
  {
    member: MemberRef,
    settings: nullable(
      Type.Array(
        Type.Object(
          { key: Type.String(), from: nullable(Type.String()), to: nullable(Type.String()) },
          CLOSED,
        ),
        { description: 'Null for a member whose sync has never reported.' },
      ),
    ),
    awaitingRestart: Type.Array(Type.String(), {
      description: 'The files that have changed since its etcd started.',
    }),
  },
  CLOSED,
);

export const RolloutStart = Type.Object(
  {
    changed: Type.Boolean({
      description: 'False for a dry run, and if the same rollout is under way.',
    }),
    rollout: Rollout,
    differences: Type.Array(Difference),
  },
  CLOSED,
);
export type RolloutStart = Static<typeof RolloutStart>;

export const RolloutAbort = Type.Object(
  { changed: Type.Boolean(), rollout: nullable(Rollout) },
  CLOSED,
);
export type RolloutAbort = Static<typeof RolloutAbort>;

const RolloutId = Type.String({ maxLength: 64 });
const Hash = Type.String({ maxLength: 64 });

export const TurnRequest = Type.Object(
  {
    rolloutId: RolloutId,
    bundles: Type.Object(
      { server: Hash, peer: Hash },
      { ...CLOSED, description: "The SHA-256 of the node's two CA files, in hex." },
    ),
  },
  CLOSED,
);
export type TurnRequest = Static<typeof TurnRequest>;

const TurnSettings = Type.Object(
  {
    tuning: Type.Record(Type.String(), Type.Union([Type.String(), Type.Number(), Type.Boolean()])),
    allowClientsWithoutCerts: Type.Boolean(),
  },
  { ...CLOSED, description: 'Null if the rollout is over, or this member has had its turn.' },
);

export const Turn = Type.Object({ settings: nullable(TurnSettings) }, CLOSED);
export type Turn = Static<typeof Turn>;

export const TurnResult = Type.Object(
  { rolloutId: RolloutId, failure: Type.Optional(Type.Object(failureFields, CLOSED)) },
  CLOSED,
);
export type TurnResult = Static<typeof TurnResult>;

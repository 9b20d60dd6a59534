/** The latest rollout: what every member must run with, and how far it has come. */

import Type, { type Static } from 'typebox';

const text = Type.String();
const member = Type.Object({ id: text, name: text });

/**
 * The SHA-256 of each CA bundle. Whoever can write to etcd can write this record, so it only names
 * the bundles, and a node gets them from the gate's folder.
 */
const Bundles = Type.Object({ server: text, peer: text });
export type Bundles = Static<typeof Bundles>;

const RolloutTarget = Type.Object({
  /** The gate's `etcdConfig`, with the corruption checks under their plain names. */
  tuning: Type.Record(text, Type.Union([text, Type.Number(), Type.Boolean()])),
  allowClientsWithoutCerts: Type.Boolean(),
  bundles: Bundles,
});
export type RolloutTarget = Static<typeof RolloutTarget>;

/** For two sets of bundles, or of tuning keys, in any order. */
export const haveSameEntries = (a: Record<string, unknown>, b: Record<string, unknown>): boolean =>
  Object.keys({ ...a, ...b }).every((key) => a[key] === b[key]);

export const isSameTarget = (a: RolloutTarget, b: RolloutTarget): boolean =>
  haveSameEntries(a.tuning, b.tuning) &&
  haveSameEntries(a.bundles, b.bundles) &&
  a.allowClientsWithoutCerts === b.allowClientsWithoutCerts;

export type TurnSettings = Omit<RolloutTarget, 'bundles'>;

const Halt = Type.Object({
  member,
  reason: text,
  log: Type.Array(text),
  /** Whether the member came back with its old configuration. */
  isBack: Type.Boolean(),
});
export type Halt = Static<typeof Halt>;

export const ROLLOUT_STATES = ['running', 'done', 'halted', 'aborted'] as const;
export type RolloutState = (typeof ROLLOUT_STATES)[number];

export const RolloutRecord = Type.Object({
  id: text,
  /** A snapshot carries the record into another cluster, where it means nothing. */
  clusterId: text,
  /** Stays `running` if the last member to be restarted is removed. Ask `stateOf`. */
  state: Type.Enum(ROLLOUT_STATES),
  actor: text,
  startedAt: Type.Number(),
  updatedAt: Type.Number(),
  /** Accepts the outages of a cluster with one or two voters. */
  force: Type.Boolean(),
  target: RolloutTarget,
  /** The IDs of the members at the last write. Each is in one of the two. */
  waiting: Type.Array(text),
  restarted: Type.Array(text),
  halt: Type.Optional(Halt),
});
export type RolloutRecord = Static<typeof RolloutRecord>;

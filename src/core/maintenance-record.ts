/** The maintenance lock as it is stored. It has one key, so at most one member holds it (safety rule 13). */

import Type, { type Static } from 'typebox';

/** For an owner and a boot ID. */
export const MAX_LABEL_LENGTH = 128;

export const MaintenanceRecord = Type.Object({
  member: Type.Object({ id: Type.String(), name: Type.String() }),
  /** A snapshot carries the record into another cluster, where it means nothing. */
  clusterId: Type.String(),
  actor: Type.String(),
  /** The job that will end it, such as a rollout. Absent if a person or a reboot will. */
  owner: Type.Optional(Type.String()),
  /** The boot of the member's host in which it began, if it was begun on that host. */
  bootId: Type.Optional(Type.String()),
  since: Type.Number(),
  /** From the latest request to begin it. */
  renewedAt: Type.Number(),
  overdueAt: Type.Number(),
});
export type MaintenanceRecord = Static<typeof MaintenanceRecord>;

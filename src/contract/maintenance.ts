import Type, { type Static } from 'typebox';
import { MAX_MAINTENANCE_MS, SECOND_MS } from '../core/limits.ts';
import { MAX_LABEL_LENGTH } from '../core/maintenance-record.ts';
import { CLOSED, flag } from './common.ts';
import { Member } from './members.ts';

const label = (description: string): Type.TOptional<Type.TString> =>
  Type.Optional(Type.String({ minLength: 1, maxLength: MAX_LABEL_LENGTH, description }));

export const MaintenanceParams = Type.Object({
  id: Type.String({ description: "The member's ID. With a node's own token, `self` will do." }),
});

export const MaintenanceRequest = Type.Object(
  {
    forSeconds: Type.Optional(
      Type.Integer({
        minimum: 1,
        maximum: MAX_MAINTENANCE_MS / SECOND_MS,
        description: 'When it becomes overdue. Defaults to 30 minutes.',
      }),
    ),
    force: Type.Optional(
      Type.Boolean({
        description:
          'Accepts the outage of one or two voters. Goes ahead beside an unhealthy voter if a healthy majority remains.',
      }),
    ),
    owner: label('Names the job that will end it. Another job waits, even for the same member.'),
    bootId: label("The boot ID of the member's host, from a caller on that host."),
  },
  CLOSED,
);
export type MaintenanceRequest = Static<typeof MaintenanceRequest>;

export const MaintenanceEndQuery = Type.Object(
  {
    force: Type.Optional(flag('For an operator: does not wait for the member to be healthy.')),
    owner: label('Ends only a maintenance that has this owner.'),
    bootId: label("Ends only a maintenance that began before this boot of the member's host."),
    uptimeSeconds: Type.Optional(
      Type.String({
        pattern: '^\\d{1,10}$',
        description: 'With `bootId`, for a maintenance that was begun without one.',
      }),
    ),
  },
  CLOSED,
);

export interface MaintenanceEnd {
  force?: boolean;
  owner?: string;
  bootId?: string;
  uptimeSeconds?: number;
}

export const MaintenanceResult = Type.Object({ changed: Type.Boolean(), member: Member }, CLOSED);
export type MaintenanceResult = Static<typeof MaintenanceResult>;

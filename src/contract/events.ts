import Type, { type Static } from 'typebox';
import { EVENT_TYPES } from '../core/records.ts';
import { CLOSED, Finding, MemberRef, nullable, oneOf, Time } from './common.ts';

export const EventsQuery = Type.Object(
  {
    limit: Type.Optional(Type.String({ description: 'From 1 to 1000; defaults to 100.' })),
    before: Type.Optional(Type.String({ description: "An event's `id`, or a time." })),
  },
  CLOSED,
);

const eventFields = {
  time: Time,
  type: oneOf(EVENT_TYPES),
  actor: Type.String(),
  member: nullable(MemberRef),
  reason: Type.String(),
};

export const Event = Type.Object({ id: Type.String(), ...eventFields }, CLOSED);
export type Event = Static<typeof Event>;

export const EventList = Type.Object(
  {
    events: Type.Array(Event, { description: 'Newest first.' }),
    next: nullable(Type.String({ description: 'The `before` of the next page.' })),
  },
  CLOSED,
);
export type EventList = Static<typeof EventList>;

export const Reconciliation = Type.Object(
  {
    actions: Type.Array(Type.Object(eventFields, CLOSED), { description: 'What the pass did.' }),
    findings: Type.Array(Finding, { description: 'What kept it from doing more.' }),
  },
  CLOSED,
);
export type Reconciliation = Static<typeof Reconciliation>;

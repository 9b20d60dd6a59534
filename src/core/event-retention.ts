/** Which events go when the log is full. */

import { MAX_EVENTS, MIN_ROUTINE_EVENTS } from './limits.ts';
import type { EventRecord } from './records.ts';

type Kind = Partial<Pick<EventRecord, 'type' | 'sans'>>;

/** Null for an event about the membership. The others are cheap to cause by the thousand. */
function routineKindOf({ type, sans }: Kind): string | null {
  if (type === 'maintenance-began' || type === 'maintenance-ended') return type;
  if (type === 'renewed') return sans ? 'new SANs' : type;
  return type && /^(token-|client-|restarted$)/.test(type) ? type : null;
}

/**
 * The events beyond the limit. Old routine events go first, so that they cannot crowd out the
 * membership's history, and no kind of them can crowd out another.
 */
export function excessEvents<E extends Kind>(newestFirst: readonly E[]): E[] {
  const counts = new Map<string, number>();
  const membership: E[] = [];
  const routine: E[] = [];
  for (const event of newestFirst) {
    const kind = routineKindOf(event);
    if (kind === null) {
      membership.push(event);
    } else {
      const count = (counts.get(kind) ?? 0) + 1;
      counts.set(kind, count);
      if (count > MIN_ROUTINE_EVENTS) routine.push(event);
    }
  }
  const excess = Math.max(0, newestFirst.length - MAX_EVENTS);
  return [...routine.reverse(), ...membership.reverse()].slice(0, excess);
}

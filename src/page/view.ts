/** Fills the sections of index.html. */

import type { EventList } from '../contract/events.ts';
import type { MemberList } from '../contract/members.ts';
import { eventLine, joinsUnderWay } from './activity.ts';
import { byId, html, show } from './dom.ts';
import { findingCard, recoveryCard } from './findings.ts';
import { headline } from './headline.ts';
import { memberTable } from './members.ts';
import { picture } from './picture.ts';
import type { Poller } from './poller.ts';
import { rolloutProgress } from './rollout.ts';

const SECTIONS =
  'note verdict outage picture joins findings all-well titles members events-note events';

const line = (className: string, text: string): HTMLElement =>
  html('p', { class: className }, text);
const timeOf = (at: number): string => new Date(at).toLocaleTimeString();

export function clearView(): void {
  for (const id of SECTIONS.split(' ')) show(id, []);
  byId('older').hidden = true;
  document.body.className = 'signed-out';
}

export function showCluster(list: MemberList): void {
  const { head, rows } = memberTable(list.members);
  show('picture', [picture(list)]);
  show('joins', [
    ...joinsUnderWay(list.members),
    ...(list.rollout ? [rolloutProgress(list.rollout, list.members)] : []),
  ]);
  show('findings', [
    ...list.findings.map(findingCard),
    ...(list.recovery ? [recoveryCard(list.recovery)] : []),
  ]);
  show('titles', [head]);
  show('members', rows);
}

export function showEvents({ events, next }: EventList): void {
  show('events', events.map(eventLine));
  byId('older').hidden = next === null;
}

function eventsNote({ state, seen, failure }: Poller<EventList>): HTMLElement[] {
  if (state === 'waiting') return [line('quiet', 'Reading the events…')];
  if (state === 'live') return seen?.body.events.length ? [] : [line('quiet', 'None yet.')];
  const why = failure?.problem?.detail ?? 'The gate does not answer.';
  const since = seen?.body.events.length ? ` These are from ${timeOf(seen.at)}.` : '';
  return [line('bad', `The events could not be read. ${why}${since}`)];
}

/** Everything that depends on the data's age. The last picture stays: it is needed in an outage. */
export function showFreshness(members: Poller<MemberList>, events: Poller<EventList>): void {
  const { state, seen, failure } = members;
  const notes = { waiting: '', live: 'Live', stale: seen ? `Last seen at ${timeOf(seen.at)}` : '' };
  const outage = failure?.problem?.findings.map(findingCard) ?? [
    line('finding bad', 'The gate does not answer. Still trying.'),
  ];
  const isAllWell = state === 'live' && seen?.body.findings.length === 0;
  document.body.className = state;
  show('note', [html('span', {}, notes[state])]);
  show('verdict', headline(members));
  show('outage', state === 'stale' ? outage : []);
  show('all-well', isAllWell ? [line('quiet', 'Nothing is wrong.')] : []);
  show('events-note', eventsNote(events));
}

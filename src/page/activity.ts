import type { Event } from '../contract/events.ts';
import type { Member } from '../contract/members.ts';
import { html } from './dom.ts';
import { icon, shortName } from './symbols.ts';

const STEPS = ['Admitted', 'Started', 'Caught up', 'Voting'];

function stageOf({ state, lagEntries }: Member): [stepsDone: number, text: string] {
  if (state === 'unstarted') return [1, 'Waiting for its etcd to start.'];
  if (state === 'healthy') return [3, 'Waiting to be promoted.'];
  if (state !== 'catching-up') return [2, `It has started, but is ${state}.`];
  return [2, lagEntries === null ? 'Loading the database.' : `Lag: ${lagEntries}.`];
}

function joinProgress(learner: Member): HTMLElement {
  const [stepsDone, text] = stageOf(learner);
  const step = (name: string, index: number): HTMLElement => {
    if (index < stepsDone) return html('li', { class: 'good' }, icon('tick'), name);
    const isCurrent = index === stepsDone;
    const attributes = isCurrent ? { class: 'busy', 'aria-current': 'step' } : undefined;
    return html('li', attributes ?? {}, isCurrent && icon('dots'), name);
  };
  return html(
    'article',
    { class: 'join' },
    html('h3', {}, `${shortName(learner)} is joining`),
    html('ol', {}, ...STEPS.map(step)),
    html('p', {}, text),
  );
}

export const joinsUnderWay = (members: readonly Member[]): HTMLElement[] =>
  members.filter(({ role }) => role === 'learner').map(joinProgress);

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'short', timeStyle: 'medium' });

export const eventLine = ({ id, time, type, member, reason, actor }: Event): HTMLElement =>
  html(
    'li',
    { 'data-key': id },
    html('time', { datetime: time }, TIME.format(Date.parse(time))),
    html('strong', {}, (member ? `${member.name || member.id} ` : '') + type.replace('-', ' ')),
    html('span', {}, reason, html('span', { class: 'quiet' }, ` By ${actor}.`)),
  );

import type { Event } from '../contract/events.ts';
import { html } from './dom.ts';

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'short', timeStyle: 'medium' });

export const eventLine = ({ time, type, member, reason, actor }: Event): HTMLElement =>
  html(
    'li',
    {},
    html('time', { datetime: time }, TIME.format(Date.parse(time))),
    html('strong', {}, member ? `${member.name || member.id} ${type}` : type.replace('-', ' ')),
    html('span', {}, reason, html('span', { class: 'quiet' }, ` By ${actor}.`)),
  );

import type { Member } from '../contract/members.ts';
import { svg } from './dom.ts';

export type Tone = 'good' | 'busy' | 'bad';

/** Drawn around 0,0 in a box of 20. Each state has a shape of its own, so colour is never needed. */
const SHAPES = {
  tick: 'M-7 0l5 5l9-10',
  cross: 'M-6-6l12 12m0-12l-12 12',
  alert: 'M0-8v10m0 6v.1',
  dots: 'M-7 0h.1M0 0h.1M7 0h.1',
  rising: 'M0 7v-14m-6 6l6-6l6 6',
  pause: 'M-4-6v12m8-12v12',
  query: 'M-5-4a5 4.5 0 1 1 5 4.5v1.5m0 6v.1',
};
export type Shape = keyof typeof SHAPES;

const SYMBOLS: Record<Member['state'], { shape: Shape; tone: Tone }> = {
  healthy: { shape: 'tick', tone: 'good' },
  unstarted: { shape: 'dots', tone: 'busy' },
  'catching-up': { shape: 'rising', tone: 'busy' },
  unhealthy: { shape: 'alert', tone: 'bad' },
  unreachable: { shape: 'cross', tone: 'bad' },
  foreign: { shape: 'query', tone: 'bad' },
};

/** A member in maintenance is expected to be down. If it is overdue, a finding says so. */
export const symbolOf = ({ state, maintenance }: Member): { shape: Shape; tone: Tone } =>
  maintenance ? { shape: 'pause', tone: 'busy' } : SYMBOLS[state];

export const glyph = (shape: Shape): SVGElement =>
  svg('path', { class: 'glyph', d: SHAPES[shape] });

export const icon = (shape: Shape): SVGElement =>
  svg('svg', { class: 'icon', viewBox: '-11 -11 22 22', 'aria-hidden': 'true' }, glyph(shape));

export const shortName = ({ nodeName, name, id }: Member): string => nodeName ?? (name || id);

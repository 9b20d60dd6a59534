import type { Member } from '../contract/members.ts';
import type { Rollout } from '../contract/rollout.ts';
import { html } from './dom.ts';
import { icon, shortName, type Shape, type Tone } from './symbols.ts';

type Part = Rollout['members'][number];

const LOOKS: Partial<Record<Part['state'], [Tone, Shape]>> = {
  restarted: ['good', 'tick'],
  restarting: ['busy', 'dots'],
  failed: ['bad', 'cross'],
};

export function rolloutProgress(rollout: Rollout, all: readonly Member[]): HTMLElement {
  const { members, halt, findings } = rollout;
  const nameOf = ({ id, name }: Pick<Part, 'id' | 'name'>): string => {
    const member = all.find((candidate) => candidate.id === id);
    return member ? shortName(member) : name;
  };
  const step = (part: Part): HTMLElement => {
    const [tone, shape] = LOOKS[part.state] ?? [];
    const attributes = { class: tone ?? '', 'aria-label': `${nameOf(part)}: ${part.state}` };
    return html('li', attributes, shape && icon(shape), nameOf(part));
  };
  const restarted = members.filter(({ state }) => state === 'restarted').length;
  const current = members.find(({ state }) => state === 'restarting');
  const now = current ? `Restarting ${nameOf(current)}.` : (findings[0]?.message ?? '');
  const log = halt?.log.map((line) => html('div', {}, line)) ?? [];
  return html(
    'article',
    { class: 'join rollout', 'data-key': rollout.id },
    html(
      'h3',
      {},
      halt ? `The rollout halted at ${nameOf(halt.member)}` : 'A rollout is under way',
    ),
    html('ol', {}, ...members.map(step)),
    html('p', {}, `${restarted} of ${members.length} restarted. ${now}`),
    log.length > 0 && html('pre', { tabindex: 0, 'aria-label': 'The end of its log' }, ...log),
  );
}

import type { MemberList } from '../contract/members.ts';
import { counted } from '../core/wording.ts';
import { html } from './dom.ts';
import { icon, type Shape, type Tone } from './symbols.ts';

function headline({ quorum, admitting, members, findings }: MemberList): [Tone, Shape, string] {
  if (!quorum.available) return ['bad', 'cross', 'The cluster has no quorum'];
  if (admitting) return ['good', 'tick', 'Nodes can join'];
  const learner = members.find(({ role }) => role === 'learner');
  // The worst finding comes first, and a learner's own come last among those that block.
  const isOnlyAJoin =
    learner && findings[0]?.member?.id === learner.id && quorum.healthy === quorum.voters;
  return isOnlyAJoin
    ? ['busy', 'rising', 'A node is joining']
    : ['bad', 'alert', 'Joins are blocked'];
}

export function verdict(list: MemberList): HTMLElement[] {
  const [tone, shape, text] = headline(list);
  const { healthy, voters, needed } = list.quorum;
  return [
    html('h1', { class: tone }, icon(shape), text),
    html(
      'p',
      {},
      `${healthy} of ${counted(voters, 'voter')} healthy, ${needed} needed. Cluster `,
      html('code', {}, list.clusterId),
    ),
  ];
}

import type { MemberList } from '../contract/members.ts';
import { formatDuration } from '../core/durations.ts';
import { SECOND_MS } from '../core/limits.ts';
import { verdictOf, type Verdict } from '../core/verdict.ts';
import { counted } from '../core/wording.ts';
import { html } from './dom.ts';
import type { Poller } from './poller.ts';
import { icon, type Shape, type Tone } from './symbols.ts';

const HEADLINES: Record<Verdict, [Tone, Shape, string]> = {
  open: ['good', 'tick', 'Nodes can join'],
  joining: ['busy', 'rising', 'A node is joining'],
  maintenance: ['busy', 'pause', 'A member is in maintenance'],
  full: ['good', 'tick', 'The cluster is full'],
  split: ['bad', 'alert', 'The old cluster still runs'],
  blocked: ['bad', 'alert', 'Joins are blocked'],
};

const judge = ({ quorum, findings }: MemberList): [Tone, Shape, string] =>
  quorum.available ? HEADLINES[verdictOf(findings)] : ['bad', 'cross', 'The cluster has no quorum'];

const title = (tone: Tone, shape: Shape, ...text: (string | Node)[]): HTMLElement =>
  html('h1', { class: tone }, icon(shape), ...text);

function summary(lead: string, { quorum, clusterId }: MemberList): HTMLElement {
  const { healthy, voters, needed } = quorum;
  const text = `${lead}${healthy} of ${counted(voters, 'voter')} healthy, ${needed} needed. Cluster `;
  return html('p', {}, text, html('code', {}, clusterId));
}

/** It gives a verdict on the cluster only while the data is live. */
export function headline({ state, seen }: Poller<MemberList>): HTMLElement[] {
  if (state === 'waiting') return [title('busy', 'dots', 'Waiting for the gate')];
  if (!seen) return [title('bad', 'query', 'Still waiting for the gate')];
  if (state === 'live') return [title(...judge(seen.body)), summary('', seen.body)];
  const age = formatDuration(Math.max(Date.now() - seen.at, SECOND_MS));
  return [
    // A screen reader should not read out every second.
    title('bad', 'query', 'Stale: last seen ', html('span', { 'aria-live': 'off' }, age), ' ago'),
    summary('Back then: ', seen.body),
  ];
}

/** The members, drawn as a ring. */

import type { Member, MemberList, Quorum } from '../contract/members.ts';
import { printable } from '../core/input.ts';
import { svg } from './dom.ts';
import { distinctLabels } from './labels.ts';
import { glyph, symbolOf, shortName } from './symbols.ts';

const MEMBER_RADIUS = 24;
const CROWN = 'M-11 8l-3-15l8 6l6-10l6 10l8-6l-3 15z';
/** How far a label at the ring's side moves outwards, clear of its neighbours. */
const LABEL_SHIFT = 22;
/** Labels are monospaced, so their length decides whether they fit. */
const MAX_LABEL_LENGTH = 14;

/** The ring grows with its members, so that each has the same room. */
const ringRadius = (members: number): number => 16 * Math.max(members, 7);

function caption({ isLeader, role, state, maintenance }: Member): string {
  if (maintenance) return 'maintenance';
  if (role === 'learner') return 'learner';
  return isLeader ? 'leader' : state;
}

function drawMember(member: Member, label: string, angle: number, radius: number): SVGElement {
  const x = Math.round(radius * Math.sin(angle));
  const y = Math.round(-radius * Math.cos(angle));
  // Labels face away from the middle, where the count stands.
  const nameY = y < -MEMBER_RADIUS ? -MEMBER_RADIUS - 24 : MEMBER_RADIUS + 19;
  const nameX = Math.round(LABEL_SHIFT * Math.sin(angle));
  const { shape, tone } = symbolOf(member);
  return svg(
    'g',
    { class: `member ${member.role} ${tone}`, transform: `translate(${x} ${y})` },
    svg('title', {}, shortName(member)),
    svg('circle', { r: MEMBER_RADIUS }),
    member.isLeader && tone === 'good' ? svg('path', { class: 'crown', d: CROWN }) : glyph(shape),
    svg('text', { class: 'name', x: nameX, y: nameY }, label),
    svg('text', { class: 'caption', x: nameX, y: nameY + 15 }, caption(member)),
  );
}

function drawMargin({ available, faultTolerance }: Quorum): SVGElement {
  const [figure, words] = available ? [String(faultTolerance), 'may fail'] : ['No', 'quorum'];
  return svg(
    'g',
    { class: available ? 'margin' : 'margin bad' },
    svg('text', { class: 'figure', y: 8 }, figure),
    svg('text', { y: 30 }, words),
  );
}

export function picture({ members, quorum }: MemberList): SVGElement {
  const described = members.map((member) => `${shortName(member)}: ${caption(member)}`).join(', ');
  const radius = ringRadius(members.length);
  const [halfWidth, halfHeight] = [radius + 78, radius + 70];
  const viewBox = [-halfWidth, -halfHeight, 2 * halfWidth, 2 * halfHeight].join(' ');
  const labels = distinctLabels(
    members.map((member) => ({ id: member.id, name: printable(shortName(member)) })),
    MAX_LABEL_LENGTH,
  );
  return svg(
    'svg',
    { viewBox, role: 'img', 'aria-label': described },
    svg('circle', { class: quorum.available ? 'ring' : 'ring broken', r: radius }),
    drawMargin(quorum),
    ...members.map((member, index) =>
      drawMember(member, labels[index] ?? '', (2 * Math.PI * index) / members.length, radius),
    ),
  );
}

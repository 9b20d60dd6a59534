/** Members and events, for people to read. */

import type { Event } from '../../contract/events.ts';
import type { Member, MemberList, Quorum } from '../../contract/members.ts';
import { printable } from '../../core/input.ts';
import { counted } from '../../core/wording.ts';

export const memberLabel = ({ name, id }: Pick<Member, 'name' | 'id'>): string =>
  name === '' ? id : `${name} (${id})`;

export function memberTable({ members }: { members: readonly Member[] }): string[] {
  const hasNodes = members.some(({ node }) => node !== undefined);
  const row = (member: Member): string[] => [
    member.id,
    member.name || '-',
    ...(hasNodes ? [member.node?.name ?? '<none>'] : []),
    member.role,
    member.maintenance ? `${member.state},maintenance` : member.state,
    member.isLeader ? 'yes' : '-',
    String(member.lagEntries ?? '-'),
    member.version ?? '-',
    member.peerUrls.join(','),
  ];
  const head = ['ID', 'NAME', ...(hasNodes ? ['NODE'] : []), 'ROLE', 'STATE', 'LEADER', 'LAG'];
  const byName = members.toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  return tableLines([[...head, 'VERSION', 'PEER URL'], ...byName.map(row)]);
}

export function quorumLine({ available, voters, healthy, needed, faultTolerance }: Quorum): string {
  const count = `${healthy} of ${counted(voters, 'voter')} healthy, ${needed} needed.`;
  return available ? `${count} Fault tolerance: ${faultTolerance}.` : `${count} No quorum.`;
}

export const clusterLine = ({ clusterId, quorum }: MemberList): string =>
  `Cluster ${clusterId}: ${quorumLine(quorum)}`;

export const formerVoterLines = ({ formerVoters }: MemberList): string[] =>
  formerVoters
    ? [
        `Not back since the recovery: ${formerVoters.map(memberLabel).join(', ')}.`,
        'Each comes back when it runs joingate sync or joingate join. To keep one out, use joingate members remove.',
      ]
    : [];

export const eventTable = (events: readonly Omit<Event, 'id'>[]): string[] =>
  tableLines([
    ['TIME', 'TYPE', 'MEMBER', 'ACTOR', 'REASON'],
    ...events.map(({ time, type, member, actor, reason }) => [
      toSecond(time),
      type,
      member ? memberLabel(member) : '-',
      actor,
      reason,
    ]),
  ]);

export function tableLines(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const width = (column: number): number => Math.max(...cells.map((r) => r[column]?.length ?? 0));
  const widths = (cells[0] ?? []).map((_, column) => width(column));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export const toSecond = (isoTime: string): string => isoTime.replace(/\.\d+Z$/, 'Z');

import type { Member } from '../contract/members.ts';
import { formatBytes } from '../core/wording.ts';
import { html } from './dom.ts';
import { distinctLabels } from './labels.ts';
import { icon, symbolOf } from './symbols.ts';

const known = <T>(value: T | null, format: (value: T) => string): string =>
  value === null ? '–' : format(value);

/** A line may break after a dot or a hyphen, but not in an IPv4 address, nor in or before a port. */
function breakable(text: string): HTMLElement {
  const isIpv4 = /^[\d.:]+$/.test(text);
  const pieces = isIpv4 ? [text] : text.split(/(?<=[-.])|(?<=:)(?=.*\])/);
  return html('div', { class: 'breakable' }, ...pieces.map((piece) => html('span', {}, piece)));
}

const addresses = ({ peerUrls }: Member): HTMLElement =>
  html('div', {}, ...peerUrls.map((url) => breakable(url.replace('https://', ''))));

const COLUMNS: [title: string, cell: (member: Member) => string | HTMLElement][] = [
  ['Address', addresses],
  ['Role', ({ isLeader, role }) => (isLeader ? 'leader' : role)],
  ['Version', ({ version }) => known(version, String)],
  ['Lag', ({ lagEntries }) => known(lagEntries, String)],
  ['Probe', ({ latencyMs }) => known(latencyMs, (ms) => `${Math.round(ms)} ms`)],
  ['Database', ({ dbSizeBytes }) => known(dbSizeBytes, formatBytes)],
  ['Certificate expires', ({ certificateExpiresAt: at }) => known(at, (time) => time.slice(0, 10))],
];

const MAX_NODE_LABEL = 20;
const MAX_UNBROKEN_LABEL = 8;

/** A Node's name mostly repeats its member's, so a long one is cut to the part that differs. */
function nodeColumn(members: readonly Member[]): (typeof COLUMNS)[number] {
  const nodes = members.flatMap(({ node }) => (node ? node.name : []));
  const names = [...new Set(nodes)];
  const labels = distinctLabels(
    names.map((name) => ({ id: name, name })),
    MAX_NODE_LABEL,
  );
  return [
    'Node',
    ({ node }) => {
      if (!node) return 'none';
      const label = labels[names.indexOf(node.name)] ?? '';
      const isShort = label.length <= MAX_UNBROKEN_LABEL;
      const text = isShort ? html('span', { class: 'whole' }, label) : breakable(label);
      return html('div', { title: node.name }, text);
    },
  ];
}

export function memberTable(members: readonly Member[]): {
  head: HTMLElement;
  rows: HTMLElement[];
} {
  const hasNodes = members.some(({ node }) => node !== undefined);
  const columns = hasNodes ? [nodeColumn(members), ...COLUMNS] : COLUMNS;
  const titles = ['Member', 'State', ...columns.map(([title]) => title)];
  const row = (member: Member): HTMLElement => {
    const { shape, tone } = symbolOf(member);
    return html(
      'tr',
      { 'data-key': member.id },
      html(
        'th',
        { scope: 'row' },
        breakable(member.name || 'unnamed'),
        html('code', {}, member.id),
      ),
      html(
        'td',
        { class: `state ${tone}`, 'data-title': 'State' },
        icon(shape),
        member.state,
        member.maintenance && html('div', {}, 'in maintenance'),
      ),
      ...columns.map(([title, cell]) => html('td', { 'data-title': title }, cell(member))),
    );
  };
  return {
    head: html('tr', {}, ...titles.map((title) => html('th', { scope: 'col' }, title))),
    rows: members.map(row),
  };
}

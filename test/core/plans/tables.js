// Observations and outcomes as short text, so that a plan's cases fit in a table.
import { Refusal } from '../../../src/core/findings.ts';
import { DEFAULT_POLICY } from '../../../src/core/policy.ts';

export const NOW = 10_000_000;
export const policy = DEFAULT_POLICY;

const FAILURES = { unreachable: 'timeout', 'catching-up': 'behind', unhealthy: 'no-leader' };
const NAMES = ['ash', 'birch', 'cedar', 'dune', 'elm'];

export const addressOf = (name) => `10.0.0.${NAMES.indexOf(name) + 1}`;
/** Each member's ID is its place in the alphabet. */
export const idOf = (name) => String(NAMES.indexOf(name) + 1);
export const refOf = (name) => ({ id: idOf(name), name: `${name}-00000000` });

function memberOf(word, index) {
  const [, nodeName, learner, state = 'healthy'] = /^(\w+)(\?)?(?::(.+))?$/.exec(word);
  const host = addressOf(nodeName);
  const url = `https://${host}:2379`;
  const alive = state !== 'unreachable' && state !== 'unstarted';
  return {
    ...refOf(nodeName),
    nodeName,
    role: learner ? 'learner' : 'voter',
    isLeader: index === 0,
    state,
    failure: FAILURES[state] ? { kind: FAILURES[state], port: 'client', url, detail: '9' } : null,
    alive,
    answeredAt: alive ? url : null,
    peerUrls: [`https://${host}:2380`],
    clientUrls: [`https://${host}:2379`],
    hosts: [host],
    version: '3.7.4',
    lagEntries: null,
  };
}

export const admissionOf = (name, fields) => ({
  id: `admission-${name}`,
  keyId: `key-${name}`,
  nodeName: name,
  memberName: refOf(name).name,
  memberId: idOf(name),
  address: addressOf(name),
  peerPort: 2380,
  clientPort: 2379,
  sans: [],
  state: 'admitted',
  admittedAt: NOW - 1000,
  ttlMs: 30_000,
  expiresAt: NOW + 30_000,
  lagEntries: null,
  ...fields,
});

export const grantOf = (fields) => ({
  id: 'token',
  role: 'join',
  uses: null,
  name: null,
  cidr: null,
  allowReplace: true,
  holder: null,
  ...fields,
});

export const ownerOf = (name) =>
  grantOf({ role: 'promotion', admissionId: `admission-${name}`, keyId: `key-${name}` });

/** Evidence that this member was watched just now, and gave no sign of life unless `fields` say so. */
export const watched = (name, fields) => ({
  watches: {
    [idOf(name)]: {
      isProof: true,
      hasAnswered: false,
      isHeard: false,
      received: {},
      endedAt: NOW,
      ...fields,
    },
  },
});

/**
 * `members` is like "ash birch:unreachable dune?:unstarted": the first leads, and "?" is a learner.
 * `token` is the record of the caller's token, and `removed` names the nodes whose keys were removed.
 */
export function observed(
  members,
  { token = { used: 0, keyIds: [], revokedAt: null }, removed = [], records, ...fields } = {},
) {
  const removedKey = (name) =>
    removed.includes(name) ? { member: refOf(name), removedAt: NOW } : null;
  return {
    id: 'c1',
    kind: 'joingate',
    observedAt: NOW,
    revision: 7,
    hasQuorum: true,
    members: members.split(' ').map(memberOf),
    alarms: [],
    partitions: [],
    damagedRecords: [],
    revived: [],
    records: {
      intent: null,
      admissions: [],
      unconfirmed: [],
      unreachable: [],
      reservation: null,
      recovery: null,
      tokens: new Map([
        ['token', token && { id: 'token', ...token }],
        ['other', null],
      ]),
      removedKeys: new Map(NAMES.map((name) => [`key-${name}`, removedKey(name)])),
      ...records,
    },
    evidence: {},
    ...fields,
  };
}

const nameIn = (intent) => intent.draft?.nodeName ?? intent.member.name.split('-')[0];
const intentText = (intent) => `${intent.cause ?? intent.kind} ${nameIn(intent)}`;
const writesText = (writes) =>
  writes.map(({ kind, record }) => (record ? '+' : '-') + kind).join(' ');
const requestText = ({ kind, member, isProof }) =>
  member ? `${isProof ? 'proof' : 'watch'} ${member.nodeName}` : kind;

function updateText(update) {
  if (!update) return '';
  return ` ${writesText(update.writes)}${update.event ? ` event ${update.event.type}` : ''}`;
}

const TEXTS = {
  refuse: ({ causes }) => new Refusal(...causes).findings.map(({ code }) => code).join(' '),
  answer: ({ update }) => `answer${updateText(update)}`,
  'need-evidence': ({ requests }) => `need ${requests.map(requestText).join(', ')}`,
  change: ({ intent }) => intentText(intent),
  'change-first': ({ intent }) => `first ${intentText(intent)}`,
  'record-first': ({ update, needsLock }) =>
    `first${needsLock ? ' locked' : ''}${updateText(update)}`,
};

/** Each row is a situation, the outcome of a plan in it, and that outcome as it should read. */
export function table(t, title, rows) {
  t.test(title, async (t) => {
    for (const [situation, outcome, expected] of rows) {
      const notes = outcome.notes?.length > 0 ? `; note ${writesText(outcome.notes)}` : '';
      t.equal(TEXTS[outcome.kind](outcome) + notes, expected, situation);
    }
  });
}

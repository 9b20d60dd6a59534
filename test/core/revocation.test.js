import t from 'tap';
import { DAY_MS } from '../../src/core/limits.ts';
import { listTag, withCertificates, withRevoked } from '../../src/core/revocation/list.ts';
import { MAX_REVOKED_SERIALS, MAX_SERIALS_PER_HOLDER } from '../../src/core/revocation/records.ts';
import { GATE_ID, serialFor } from '../../src/core/revocation/serials.ts';
import { revocationGaps } from '../../src/core/rules/revocation-gaps.ts';
import { revocationsOf } from '../../src/core/rules/revocation.ts';
import { admissionOf, idOf, NOW, observed, refOf } from './plans/tables.js';

const expiresAt = NOW + DAY_MS;
const serialOf = (name, key = 'aaaaaa') => serialFor(idOf(name), key.padEnd(20, '1'));
const certificatesOf = (...serials) => serials.map((serial) => ({ serial, expiresAt }));
const many = (count) => certificatesOf(...Array.from({ length: count }, (_, n) => `f${n}`));

const holder = (name, fields) => ({
  kind: 'member',
  id: name,
  name: refOf(name).name,
  keyId: `key-${name}`,
  admissionId: `admission-${name}`,
  clusterId: 'c1',
  memberId: idOf(name),
  certificates: certificatesOf(serialOf(name)),
  revision: 5,
  ...fields,
});

function clusterOf(words, { records, ash, ...fields } = {}) {
  const base = observed(words);
  const admissions = base.members.map(({ nodeName }) =>
    admissionOf(nodeName, { state: 'promoted', clusterId: 'c1' }),
  );
  Object.assign(base.members[0], ash);
  return {
    ...base,
    id: 'c1',
    revision: 10,
    records: { ...base.records, admissions, ...records },
    ...fields,
  };
}

const refused = (cluster, holders, listed = []) => {
  const list = {
    holders: [{ ...holder('elm'), certificates: certificatesOf(...listed), revokedAt: NOW }],
  };
  return (
    revocationsOf(cluster, { holders, list })?.certificates.map(({ serial }) => serial) ?? null
  );
};

const recovery = (removedAt) => ({
  recovery: {
    clusterId: 'c1',
    formerVoters: [{ member: refOf('birch'), keyId: 'key-birch', removedAt }],
  },
});
const gone = [serialOf('birch')];

for (const [situation, fields, expected, own] of [
  ['its member is gone', {}, gone],
  ['there is no quorum', { hasQuorum: false }, null],
  ['its record is newer than the observation', {}, [], { revision: 11 }],
  [
    'its add is still open',
    { records: { intent: { kind: 'add', draft: admissionOf('birch') } } },
    [],
  ],
  ['it may come back after a recovery', { records: recovery(null) }, []],
  ['it was shut out after a recovery', { records: recovery(NOW) }, gone],
  ['its key is back after a recovery', {}, [], { keyId: 'key-ash', clusterId: 'c0' }],
  ['its key has joined again after a withdrawal', {}, gone, { keyId: 'key-ash' }],
  ['a restore is not recorded yet', { id: 'c2' }, []],
  [
    'an admission is damaged',
    { damagedRecords: [{ kind: 'admission', key: 'k', id: 'k', fault: 'not-json' }] },
    [],
  ],
  [
    'a stock server has taken its name',
    { ash: { name: refOf('birch').name }, records: { admissions: [] } },
    gone,
  ],
  [
    'a restore has left only its name',
    { ash: { name: refOf('birch').name }, records: { admissions: [] } },
    [],
    { clusterId: 'c0' },
  ],
]) {
  t.test(`a holder is ${expected?.length ? '' : 'not '}revoked when ${situation}`, async (t) => {
    t.same(refused(clusterOf('ash', fields), [holder('birch', own)]), expected);
  });
}

const [oldKey, newKey] = [serialOf('ash'), serialOf('ash', 'bbbbbb')];

for (const [what, ash, serial, isRefused] of [
  ["the gate's own", {}, serialFor(GATE_ID, '1'.repeat(20)), false],
  ['one of a member that is down', { state: 'unreachable' }, oldKey, false],
  [
    'one for the key that a member serves',
    { peerSerial: oldKey.replace(/1$/, '2') },
    oldKey,
    false,
  ],
  ["a stock server's peer certificate", { peerSerial: 'abc' }, 'abc', false],
  [
    'one from before a restore gave a member a new ID',
    { peerSerial: serialOf('dune') },
    serialOf('dune').replace(/1$/, '2'),
    false,
  ],
  ["one for a member's replaced key", { peerSerial: newKey }, oldKey, true],
  [
    "one that the old host serves at its successor's URL",
    { state: 'unstarted', peerSerial: 'abc' },
    'abc',
    true,
  ],
]) {
  t.test(`on the stored list, ${what} is ${isRefused ? 'handed out' : 'held back'}`, async (t) => {
    t.same(refused(clusterOf('ash', { ash }), [], [serial]), isRefused ? [serial] : []);
  });
}

t.test('a certificate stays on the list for a day after it expires', async (t) => {
  const list = withRevoked({ holders: [] }, [holder('birch')], NOW);
  const leftAt = (now) => withRevoked(list, [], now).holders.map((h) => h.certificates.length);
  t.same(
    [1, 3, 400].map((days) => leftAt(NOW + days * DAY_MS)),
    [[1], [0], []],
  );
});

t.test("a holder's record takes no more than its limit", async (t) => {
  const full = withCertificates(null, holder('ash'), many(MAX_SERIALS_PER_HOLDER), NOW);
  t.equal(withCertificates(full, holder('ash'), certificatesOf('abc'), NOW), null);
  t.same(withCertificates(full, holder('ash'), many(1), NOW), full, 'but one that it has again');
});

t.test('a record that was edited to exceed its limit still takes a serial again', async (t) => {
  const edited = holder('ash', { certificates: many(MAX_SERIALS_PER_HOLDER + 1) });
  t.equal(withCertificates(edited, holder('ash'), certificatesOf('abc'), NOW), null);
  t.ok(withCertificates(edited, holder('ash'), many(1), NOW));
});

const tag = listTag(certificatesOf(...gone));

function gaps(
  revocation,
  { cluster = clusterOf('ash'), holders = [holder('birch')], list = { holders: [] } } = {},
) {
  const reports = [{ admissionId: 'admission-ash', report: { revocation } }];
  return revocationGaps(cluster, { records: { holders, list } }, reports)
    .map(({ message }) => message)
    .join('\n');
}

t.test('REVOCATION_NOT_ENFORCED says why', async (t) => {
  t.equal(gaps({ enforcement: 'on', tag }), '');
  t.equal(gaps(undefined, { holders: [] }), '', 'but not while nothing is revoked');
  t.match(gaps(undefined), /^ash-.* it runs no sync/);
  t.match(gaps({ enforcement: 'on', tag: '' }), /has not installed the latest list/);
  t.match(gaps({ enforcement: 'restart-pending', tag }), /only after a restart/);
  t.match(gaps({ enforcement: 'peers-only', tag }), /asks for no certificate/);
  t.match(
    gaps(undefined, { cluster: clusterOf('ash', { records: { admissions: [] } }) }),
    /stock server/,
  );
  const holders = [holder('birch', { unrecordedUntil: expiresAt })];
  t.match(gaps({ enforcement: 'on', tag }, { holders }), /^birch-.* before serials were kept/);
  const list = withRevoked(
    { holders: [] },
    [holder('elm', { certificates: many(MAX_REVOKED_SERIALS) })],
    NOW,
  );
  t.match(gaps(undefined, { list }), /no room for 1 holder, most recently birch-/);
});

t.test('a member that went unrecorded is named, until the CAs have been replaced', async (t) => {
  const events = [{ type: 'removed', time: NOW - 1, admissionId: 'old', member: refOf('elm') }];
  const records = { holders: [], list: { holders: [] } };
  const found = (trustedSince) =>
    revocationGaps(clusterOf('ash'), { records, events, trustedSince }, []);
  t.match(found(0), [{ message: /^elm-.* before serials were kept/ }]);
  t.same(found(NOW), []);
});

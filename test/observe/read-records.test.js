import t from 'tap';
import { readMembersAndEntries } from '../../src/observe/source.ts';
import { LOCK_KEY, MAINTENANCE_KEY, RECOVERY_KEY } from '../../src/store/keys.ts';

const ash = { id: 'a', name: 'ash', isLearner: false };
const dune = { id: 'd', name: '', isLearner: true };
const admission = { key: 'admissions/dune', value: '{}', revision: 7 };

/** `states` are the cluster as each call in turn finds it. The last one stays. */
async function read(probed, ...states) {
  let calls = 0;
  const next = () => states[Math.min(calls++, states.length - 1)];
  const etcd = {
    range: async (_url, query) => ({
      entries: [LOCK_KEY, MAINTENANCE_KEY, RECOVERY_KEY].includes(query?.key) ? [] : next().entries,
      revision: 1,
    }),
    listMembers: async () => next().members,
  };
  const report = { url: 'ash', members: probed, ledger: await etcd.range() };
  const { members, entries } = await readMembersAndEntries(etcd, report, [], 1000);
  return { members, entries, calls };
}

const alone = { members: [ash], entries: [] };
const admitted = { members: [ash, dune], entries: [admission] };

t.test('while the list stays as probed, the records are read once', async (t) => {
  t.same(await read([ash], alone), { ...alone, calls: 2 });
});

t.test('a learner that is added between the reads comes with its record', async (t) => {
  t.same(await read([ash], alone, admitted), { ...admitted, calls: 5 });
  t.same(await read(null, alone, admitted), { ...admitted, calls: 5 }, 'also with no probed list');
});

t.test('a learner that is removed between the reads leaves no record behind', async (t) => {
  t.same(await read([ash, dune], admitted, alone), { ...alone, calls: 5 });
});

t.test('a promotion counts as a change of the list', async (t) => {
  const promoted = {
    members: [ash, { ...dune, isLearner: false }],
    entries: [{ ...admission, revision: 9 }],
  };
  t.same(await read([ash, dune], admitted, promoted), { ...promoted, calls: 5 });
});

t.test('records that never hold still are a fault', async (t) => {
  const restless = Array.from({ length: 20 }, (_, revision) => ({
    members: [ash],
    entries: [{ ...admission, revision }],
  }));
  await t.rejects(read(null, ...restless), { kind: 'unavailable' });
});

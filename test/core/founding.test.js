import t from 'tap';
import { clusterIdOf, founderIdOf, parseFounders } from '../../src/core/founding.ts';
import { recordOfChange } from '../../src/core/plans/effects.ts';
import { planFounded } from '../../src/core/plans/founded.ts';
import { founderSerials } from '../../src/core/revocation/serials.ts';
import { endpointsLeadThere, foundersFit, mayFound } from '../../src/core/rules/founding.ts';
import { admissionOf, observed, policy, table } from './plans/tables.js';

const founders = parseFounders('ash=10.0.0.1, birch=10.0.0.2, cedar=10.0.0.3');
const founding = { founders, clusterToken: 'one' };
const [ash, birch, cedar] = founders;

/** What answers at `host`, which lists `listed`, and knows that `started` have started. */
const seen = (host, started, listed = founders) => ({
  url: `https://${host.address}:2380`,
  clusterId: clusterIdOf(founding),
  members: listed.map((founder) => ({
    id: founderIdOf(founding, founder),
    clientUrls: started.includes(founder) ? [`https://${founder.address}:2379`] : [],
  })),
});

t.test('ash may found only if it has never started, and no other cluster answers', async (t) => {
  const foreign = { ...seen(cedar, []), clusterId: 'c2' };
  const rows = [
    ['nothing answers', [], /^$/],
    ['another founder waits', [seen(birch, [])], /^$/],
    ['the others are a cluster already', [seen(birch, [birch, cedar])], /^$/],
    ['a member knows it', [seen(birch, [ash, birch])], /^ALREADY_FOUNDED .*started before/],
    ['only one of two knows it', [seen(birch, []), seen(cedar, [ash])], /started before/],
    ['it was removed', [seen(birch, [birch], [birch, cedar])], /^ALREADY_FOUNDED .*removed ash/],
    ['its etcd runs', [seen(ash, [])], /^ALREADY_FOUNDED .*runs already/],
    ['another cluster answers too', [seen(birch, []), foreign], /^ALREADY_FOUNDED The cluster c2/],
    ['a port fails TLS', [{ ...foreign, clusterId: null }], /^ALREADY_FOUNDED Something answers/],
    ['only a learner answers', [{ ...seen(birch, []), members: null }], /^ETCD_UNREACHABLE/],
  ];
  for (const [situation, sightings, expected] of rows) {
    const causes = mayFound(founding, ash, sightings);
    t.match(causes.map(({ code, message }) => `${code} ${message}`).join(), expected, situation);
  }
});

t.test('a list must suit the gate', async (t) => {
  const codes = (causes) => causes.map(({ code }) => code);
  t.same(codes(foundersFit(founders, policy)), []);
  t.same(codes(foundersFit(founders, { ...policy, kind: 'kubeadm' })), ['ALREADY_FOUNDED']);
  const leadsThere = (endpoint) => codes(endpointsLeadThere(founders, { endpoints: [endpoint] }));
  t.same(leadsThere('https://10.0.0.2:2379'), []);
  t.same(leadsThere('https://etcd.example:2379'), [], 'a name may resolve only later');
  t.same(leadsThere('https://10.0.0.9:2379'), ['INVALID_REQUEST']);
});

const record = (members, { fields, draft, ...request } = {}) =>
  planFounded(observed(members, fields), {
    draft: admissionOf('birch', draft),
    actor: 'birch',
    clusterId: 'c1',
    memberId: '2',
    ...request,
  });
const fields = { records: { admissions: [admissionOf('birch', { state: 'promoted' })] } };

table(t, 'recording the founder birch', [
  ['it votes', record('ash birch cedar:unstarted'), 'answer +admission event admitted'],
  ['it is on record already', record('ash birch', { fields }), 'answer'],
  ['the cluster has not heard from it', record('ash birch:unstarted cedar'), 'MEMBER_UNSTARTED'],
  ['it was removed', record('ash cedar'), 'NODE_REMOVED'],
  ['the gate sees another cluster', record('ash birch', { clusterId: 'c2' }), 'ALREADY_FOUNDED'],
  [
    'another key has started in its place',
    record('ash birch', { draft: { memberName: 'birch-11111111' } }),
    'ALREADY_FOUNDED',
  ],
  ['there is no quorum', record('ash birch', { fields: { hasQuorum: false } }), 'NO_QUORUM'],
]);

t.test('a removal records the serials of a founder that has no record', async (t) => {
  const recorded = ({ wasVoter = true, cluster, ...changed }) => {
    const observation = observed('ash birch', cluster);
    const member = Object.assign(observation.members[1], changed);
    const { writes } = recordOfChange(observation, { kind: 'remove', member, wasVoter }, '2');
    const holder = writes.find(({ kind }) => kind === 'serials')?.record;
    return holder?.certificates.map(({ serial }) => serial) ?? [];
  };
  t.same(recorded({ name: 'birch', clientUrls: [] }), founderSerials('2'), 'it never started');
  t.same(recorded({}), founderSerials('2'), 'it voted, but its join never finished');
  t.same(recorded({ cluster: fields }), [], 'it has an admission');
  t.same(recorded({ wasVoter: false }), [], 'a learner');
  t.same(recorded({ name: '', clientUrls: [] }), [], 'another tool has added it');
  t.same(recorded({ name: 'birch' }), [], 'another tool has started it');
  t.same(recorded({ cluster: { kind: 'k3s' } }), [], 'an adopted cluster');
});

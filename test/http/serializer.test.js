import t from 'tap';
import { memberRoutes } from '../../routes/members.ts';
import { Quorum } from '../../src/contract/members.ts';
import { createServer } from '../../src/http/app.ts';
import { examine, reportCluster } from '../../src/services/members/report.ts';
import { World } from '../simulation/world.js';

const always = (value) => ({ get: async () => value });

/** Their inputs never change, so every request gets the same report. */
async function frozenComponents() {
  const world = new World(1, { voters: 1, replicas: 1, hasTimer: false, faultRate: 0 });
  const { components } = world.fleet.startAside('gate');
  const observation = await world.timeline.run(components.observer.fresh());
  const frozen = {
    ...components,
    observer: Object.assign(components.observer, { recent: async () => observation }),
    clients: always([]),
    rollout: always(null),
    snapshotSavedAt: always(null),
    nodeReports: always([]),
    revocations: { records: always(null) },
  };
  await world.timeline.run(examine(frozen, 'symptoms'));
  return frozen;
}

t.test('a field that the response schema lacks is not sent', async (t) => {
  const components = await frozenComponents();
  const report = await reportCluster(components);
  const quorum = { ...report.quorum };
  const finding = { code: 'CLUSTER_SETTLING', message: 'A voter is new.', remedy: 'Wait.' };
  const extra = { internal: 'not for callers' };
  Object.assign(report, { quorum: { ...quorum, ...extra }, findings: [{ ...finding, ...extra }] });

  const app = createServer({ tls: null, trustProxy: [] });
  t.teardown(() => app.close());
  memberRoutes(app, { components });
  app.get('/quorum', { schema: { response: { 200: Quorum } } }, () => report.quorum);

  const members = (await app.inject('/v1/members')).json();
  t.strictSame([members.quorum, members.findings], [quorum, [finding]], 'in the shared text');
  t.strictSame((await app.inject('/quorum')).json(), quorum, 'in an ordinary reply');
});

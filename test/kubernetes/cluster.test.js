// One cluster for all, as kube-apiserver is slow to start. Each test leaves it with three voters.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { connectKubernetes } from '../../src/adapters/kubernetes/index.ts';
import { readPodAccount } from '../../src/adapters/kubernetes/kubeconfig.ts';
import { NODES_PER_PAGE } from '../../src/core/limits.ts';
import { fingerprint, kubeadmFolder, rancherFolder } from '../adopt/folders.js';
import { nextAddress } from '../support/addresses.js';
import { cli } from '../support/cli.js';
import { insist, startCluster } from '../support/cluster.js';
import { run, succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { until } from '../support/until.js';
import { startApiserver, writeKubeconfig } from './apiserver.js';

const { skip, ...programs } = needs('kube-apiserver', 'kubeadm', 'kubectl');
const GRACE_MS = 3000;

const nodesOf = ({ members }) => members.map(({ node }) => node && node.name);
const about = (code, { findings }) => findings.filter((finding) => finding.code === code);

t.test('a kubeadm cluster', { skip }, async (t) => {
  const addresses = [nextAddress(), nextAddress(), nextAddress()];
  const folder = await kubeadmFolder(programs.kubeadm, addresses);
  const untouched = fingerprint(folder.dir);
  const cluster = await startCluster(
    t,
    ['ash', 'birch', 'cedar'].map((name, index) => ({ name, address: addresses[index] })),
    {
      adopted: folder,
      // kube-apiserver takes every core as it starts.
      config: { ...folder.etcdConfig, 'heartbeat-interval': 200, 'election-timeout': 2000 },
    },
  );
  const [ash, birch, cedar] = cluster.members;
  await cluster.lead(ash);
  // Not cedar: it comes back as a learner, and kube-apiserver fails the calls that it sends to one.
  const endpoints = [ash.clientUrl, birch.clientUrl];
  const api = await startApiserver(t, programs, { folder, address: ash.address, endpoints });
  await api.kubectl('apply', '--validate=false', '-f', join(ROOT, 'deploy/kubernetes/rbac.yaml'));
  const token = (await api.kubectl('-n', 'kube-system', 'create', 'token', 'joingate')).trim();
  const kubeconfig = writeKubeconfig({ cluster: api.cluster, user: { token } });
  const gateWith = (settings) => cluster.startGate({ kubeconfig, ...settings });
  const gate = await gateWith({});
  const eager = { removeOrphans: true, orphanGrace: 0 };

  const register = (...members) =>
    Promise.all(members.map(({ name, address }) => api.addNode(name, address)));
  const conditions = (...names) => Promise.all(names.map(api.voterCondition));
  const reportWith = (some, code) =>
    until(async () => {
      const report = await some.members();
      return about(code, report).length > 0 && report;
    });
  await register(ash, birch, cedar);
  await api.addNode('worker', nextAddress());

  await t.test(
    'with the shipped RBAC, members have Nodes and Nodes have EtcdIsVoter',
    async (t) => {
      await until(async () => (await gate.reconcile()).findings.length === 0);
      await until(async () => nodesOf(await gate.members()).join() === 'ash,birch,cedar');
      t.same((await gate.call('GET', `/v1/members/${birch.id}`)).body.node, { name: 'birch' });
      const voter = 'True MemberNotLearner';
      t.same(await conditions('ash', 'birch', 'cedar', 'worker'), [voter, voter, voter, undefined]);
      const before = await api.getNode('ash');
      t.match(before.status.conditions.map(({ type }) => type).sort(), ['EtcdIsVoter', 'Ready']);
      await gate.reconcile();
      t.same(await api.getNode('ash'), before, 'what is true is not written again');
    },
  );

  await t.test('a client certificate from kubeadm, a token file, and a pod account', async (t) => {
    const args = ['kubeconfig', 'user', '--client-name', 'joingate', '--config', folder.config];
    const byKubeadm = writeKubeconfig({});
    writeFileSync(byKubeadm, await succeeded(run(programs.kubeadm, args)));
    const files = { 'ca.crt': readFileSync(folder.pki('ca.crt')), token: 'stale\n' };
    const byPath = writeKubeconfig({
      cluster: { server: api.cluster.server, 'certificate-authority': 'ca.crt' },
      user: { tokenFile: 'token' },
      files,
    });
    t.same((await (await gateWith({ kubeconfig: byKubeadm })).reconcile()).findings, []);
    const rotating = await gateWith({ kubeconfig: byPath });
    t.match((await rotating.reconcile()).findings, [{ message: 'answered 401' }]);
    writeFileSync(join(dirname(byPath), 'token'), `${token}\n`);
    t.same((await rotating.reconcile()).findings, [], 'a new token needs no restart');

    const env = { KUBERNETES_SERVICE_HOST: ash.address, KUBERNETES_SERVICE_PORT: '6443' };
    const pod = connectKubernetes(() => readPodAccount(env, dirname(byPath)));
    t.teardown(pod.close);
    const [listed] = await pod.listNodes();
    t.match(listed, { name: 'ash', addresses: [ash.address], condition: { status: 'True' } });
    const condition = { status: 'False', reason: 'Unhealthy', message: '' };
    await pod.setCondition({ ...listed, revision: '1' }, condition);
    t.equal(await api.voterCondition('ash'), 'True MemberNotLearner', 'an old view writes nothing');
  });

  await t.test('a healthy member that the list omits is reported, and stays', async (t) => {
    await api.deleteNode('birch');
    const { actions, findings } = await (await gateWith(eager)).reconcile();
    t.same(actions, []);
    t.match(findings, [{ code: 'MEMBER_WITHOUT_NODE', message: /^birch .* is running/ }]);
    const doctor = await cli(['doctor', '--dir', cluster.dir], {
      env: { JOINGATE_KUBECONFIG: kubeconfig, JOINGATE_PROBE_TIMEOUT: '5s' },
    });
    t.match(doctor, {
      code: 0,
      stdout: /NAME +NODE[^]* ash +ash [^]* birch +<none> [^]*has no Node/,
    });
    await register(birch);
  });

  await t.test('a dead member stays if the Node list cannot be trusted', async (t) => {
    await cedar.etcd.kill();
    const remover = await gateWith(eager);
    await remover.reconcile();
    t.equal(await api.voterCondition('cedar'), 'False Unhealthy', 'it has a Node');

    await api.deleteNodes();
    t.match((await remover.reconcile()).findings.at(-1), { code: 'MEMBER_WITHOUT_NODE' });
    t.match(JSON.stringify(await remover.members()), 'fewer than half of the voters have Nodes');

    await register(ash, birch);
    const accounts = '/api/v1/namespaces/default/serviceaccounts';
    await api.call('POST', accounts, { metadata: { name: 'nobody' } });
    const { status } = await api.call('POST', `${accounts}/nobody/token`, {});
    const unbound = writeKubeconfig({ cluster: api.cluster, user: { token: status.token } });
    const forbidden = await gateWith({ ...eager, kubeconfig: unbound });
    const refused = { code: 'KUBERNETES_UNAVAILABLE', message: /403.*nodes/, remedy: 'rbac.yaml' };
    t.match((await forbidden.reconcile()).findings, [refused]);
    t.same(nodesOf(await forbidden.members()), [undefined, undefined, undefined]);

    await api.addNode('one', cedar.address);
    await api.addNode('two', cedar.address);
    t.match((await remover.reconcile()).findings, [{ message: 'one, two all fit it' }]);
    await Promise.all(['one', 'two'].map(api.deleteNode));

    await gate.reconcile();
    t.same(await cluster.roster(), ['ash', 'birch', 'cedar'], 'nor without --remove-orphans');
  });

  await t.test(
    'a dead voter without a Node is removed after its grace, and the apiserver answers throughout',
    async (t) => {
      const failures = [];
      let writes = 0;
      let isDone = false;
      const writing = (async () => {
        while (!isDone) {
          const body = { metadata: { name: `tick-${writes++}` } };
          await api
            .call('POST', '/api/v1/namespaces/default/configmaps', body)
            .catch((error) => failures.push(error.message));
          await sleep(50);
        }
      })();
      t.teardown(() => (isDone = true));

      const reinstalled = await cluster.node('cedar', cedar.address);
      t.match((await gate.join(reinstalled)).body.findings[0], {
        code: 'ALREADY_MEMBER',
        remedy: /^If cedar is gone for good, delete its Node \(kubectl delete node cedar\)/,
      });
      const settings = { removeOrphans: true, orphanGrace: `${GRACE_MS}ms` };
      const [first, second] = [await gateWith(settings), await gateWith(settings)];
      const noticedAt = Date.now();
      t.match(await first.reconcile(), {
        actions: { length: 0 },
        findings: [
          { member: { id: cedar.id }, message: 'removes it once it has been dead for 3s' },
        ],
      });
      const removal = await until(async () => (await second.reconcile()).actions[0], {
        everyMs: 250,
      });
      t.match(removal, {
        type: 'removed',
        actor: 'joingate',
        member: { id: cedar.id },
        reason: 'no Node',
      });
      t.ok(Date.parse(removal.time) - noticedAt >= GRACE_MS);
      t.match(await first.events(), [removal]);
      t.ok(second.logged().some((line) => JSON.stringify(line).includes(removal.reason)));

      await register(cedar);
      await insist((longPoll) => gate.join(reinstalled, longPoll));
      t.equal(reinstalled.admission.member.name, 'cedar', 'kubeadm names a member as its node');
      await gate.reconcile();
      t.equal(await api.voterCondition('cedar'), 'False MemberIsLearner');
      await gate.withdraw(reinstalled);
      await gate.reconcile();
      t.equal(await api.voterCondition('cedar'), 'False NotAMember');
      await insist((longPoll) => gate.join(reinstalled, longPoll));
      reinstalled.start();
      await insist((longPoll) => gate.promote(reinstalled, longPoll));
      await gate.reconcile();
      t.equal(await api.voterCondition('cedar'), 'True MemberNotLearner');

      isDone = true;
      await writing;
      t.ok(writes > 10);
      t.same(failures, []);
    },
  );

  await t.test('on k3s, a member with no host in its name is matched by IP', async (t) => {
    const k3s = await startCluster(t, [{ name: '-c13fbae3' }, 'elm', 'fir'], {
      adopted: await rancherFolder('k3s'),
      settings: { kubeconfig },
    });
    await api.addNode('oak', k3s.members[0].address);
    await api.addNode('elm', null);
    await api.addNode('renamed', null, {
      annotations: { 'etcd.k3s.cattle.io/node-name': k3s.fir.name },
      conditions: [
        { type: 'EtcdIsVoter', status: 'False', reason: 'Unhealthy', message: 'by k3s' },
      ],
    });
    t.teardown(() => Promise.all(['oak', 'elm', 'renamed'].map(api.deleteNode)));
    t.same((await k3s.gate.reconcile()).findings, []);
    const report = await k3s.gate.members();
    t.same(nodesOf(report), ['oak', 'elm', 'renamed']);
    t.equal(report.admitting, true);
    t.match(about('NAME_WITHOUT_HOST', report), [{ remedy: 'server/db/etcd/name' }]);
    t.equal(await api.voterCondition('oak'), 'True MemberNotLearner');
    t.equal(await api.voterCondition('renamed'), 'False Unhealthy', "k3s's own word stands");
  });

  await t.test("a member's Node may be on a later page", async (t) => {
    await Promise.all(Array.from({ length: NODES_PER_PAGE }, (_, n) => api.addNode(`agent-${n}`)));
    const fresh = await gateWith({});
    t.same((await fresh.reconcile()).findings, []);
    t.same(nodesOf(await fresh.members()), ['ash', 'birch', 'cedar']);
  });

  await t.test('with Kubernetes silent or down, the rest of the gate works', async (t) => {
    await api.daemon.freeze();
    const fresh = await gateWith(eager);
    const { admitting, findings } = await fresh.members();
    t.ok(admitting);
    t.match(
      findings.find(({ code }) => code === 'KUBERNETES_UNAVAILABLE'),
      { message: 'not listed its Nodes yet' },
    );
    await api.daemon.kill();
    t.match(await reportWith(fresh, 'KUBERNETES_UNAVAILABLE'), { admitting: true });
    t.match((await fresh.reconcile()).findings, [
      { message: `no answer from ${api.cluster.server}` },
    ]);
    t.equal((await fresh.join(await cluster.node('dune'), { dryRun: true })).status, 200);
  });

  t.same(fingerprint(folder.dir), untouched, "kubeadm's folder is as it was");
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SERIES } from '../../scripts/lib/etcd-series.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { joinerWithKnownFaults, knownFaultOf } from '../../src/core/rules/known-faults.ts';
import { clusterWarnings } from '../../src/core/rules/warnings.ts';
import { observed, refOf } from './plans/tables.js';

function running(versions, fields) {
  const cluster = observed('ash birch cedar', { staleEndpoints: [], ...fields });
  cluster.members.forEach((member, index) => (member.version = versions[index]));
  return cluster;
}
const warningsOf = (cluster) =>
  clusterWarnings(cluster, []).filter(({ code }) => code === 'VERSION_HAS_KNOWN_FAULTS');

t.test('a faulty release leads to the first of its series with no known fault', async (t) => {
  const fixes = {
    '3.5.2': '3.5.26',
    '3.5.16': '3.5.26',
    'v3.5.25-k3s1': '3.5.26',
    '3.5.26': undefined,
    '3.6.3': '3.6.4',
    '3.6.4': undefined,
    '3.6.10': undefined,
    '3.7.0': undefined,
    3.5: undefined,
  };
  for (const [version, fixed] of Object.entries(fixes)) {
    t.equal(knownFaultOf(version)?.fixed, fixed, version);
  }
  t.match(knownFaultOf('3.5.2').fault, 'lose committed writes');
  t.match(knownFaultOf('3.5.19').fault, 'promotions');
});

t.test('each faulty release is one warning, which names its members', async (t) => {
  t.same(warningsOf(running(['3.5.30', '3.5.30', null])), []);
  t.match(warningsOf(running(['3.5.16', '3.5.21', '3.5.16'])), {
    length: 2,
    0: { member: undefined, message: 'etcd 3.5.16, on ash, cedar,', remedy: 'to etcd 3.5.26' },
    1: { member: refOf('birch') },
  });
  t.match(warningsOf(running(['3.6.1'], { kind: 'k3s' })), [{ remedy: 'a release of k3s' }]);
});

t.test("a joiner is warned of its own etcd, unless a member's warning covers it", async (t) => {
  const cluster = running(['3.5.16', '3.5.30', '3.5.30']);
  t.match(joinerWithKnownFaults(cluster, '3.5.21'), [{ message: "This node's etcd 3.5.21" }]);
  for (const version of ['3.5.16', '3.5.30', undefined]) {
    t.same(joinerWithKnownFaults(cluster, version), []);
  }
});

t.test('the shipped files and the manual install a release with none', async (t) => {
  const read = (file) => readFileSync(join(ROOT, file), 'utf8');
  const installed = {
    Dockerfile: SERIES[/^ARG ETCD_SERIES=(.+)/m.exec(read('Dockerfile'))[1]].version,
  };
  for (const file of ['deploy/cloud-init/member.yaml', 'docs/getting-started.md']) {
    installed[file] = /releases\/download\/v(\d+\.\d+\.\d+)/.exec(read(file))[1];
  }
  for (const [file, version] of Object.entries(installed)) {
    t.equal(knownFaultOf(version), null, `${file} installs ${version}`);
  }
});

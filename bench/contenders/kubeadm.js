// The unmodified kubeadm, with a real kube-apiserver. This file plays the kubelet: it starts
// etcd from the manifest the moment that kubeadm writes it.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { findProgram } from '../../scripts/lib/programs.js';
import { TRAITS } from '../../test/support/etcd.js';
import { connect } from '../../test/support/outsider.js';
import { run, succeeded } from '../../test/support/processes.js';
import { until } from '../../test/support/until.js';
import { HAS_NAMESPACES } from '../stage.js';
import { timed } from '../stats.js';

const [KUBEADM, KUBECTL, APISERVER] = ['kubeadm', 'kubectl', 'kube-apiserver'].map(findProgram);
const INIT_PHASES = [
  'certs all',
  'kubeconfig admin',
  'kubeconfig super-admin',
  'control-plane apiserver',
];
const LATER_PHASES = ['upload-config all', 'bootstrap-token', 'addon kube-proxy'];
const SHARED_KEYS = /(pki|etcd|\/(front-proxy-)?ca\.(crt|key)|\/sa\.(key|pub))$/;
const ETCD_3_6_FLAGS = /^--(feature-gates|watch-progress-notify-interval)=/;

/** kubeadm refuses loopback addresses, and its `--rootfs` needs root. */
export const isAvailable = Boolean(HAS_NAMESPACES && KUBEADM && KUBECTL && APISERVER);

const etc = (node, ...path) => join(node.dir, 'etc/kubernetes', ...path);
const document = (kind, fields) =>
  stringify({ apiVersion: 'kubeadm.k8s.io/v1beta4', kind, ...fields });
const registration = ({ name }) => ({ name, criSocket: 'unix:///none.sock' });

function configure(node, ...documents) {
  mkdirSync(etc(node, 'manifests'), { recursive: true });
  writeFileSync(join(node.dir, 'kubeadm.yaml'), documents.join('---\n'));
}

const phase = (node, words) =>
  succeeded(
    node.run(KUBEADM, [...words.split(' '), '--rootfs', node.dir, '--config', '/kubeadm.yaml']),
  );

async function argumentsIn(node, manifest) {
  const file = etc(node, 'manifests', manifest);
  const read = () =>
    existsSync(file) && parse(readFileSync(file, 'utf8')).spec.containers[0].command;
  const [, ...args] = await until(read, { everyMs: 2, timeoutMs: 120_000 });
  return args.map((arg) => arg.replace(/=(?=\/(etc|var)\/)/, `=${node.dir}`));
}

async function startEtcd(node) {
  const args = await argumentsIn(node, 'etcd.yaml');
  node.start(
    'etcd',
    args.filter((arg) => !ETCD_3_6_FLAGS.test(arg)),
  );
}

function tlsOf(node) {
  const pki = (file) => etc(node, 'pki/etcd', file);
  return { caFile: pki('ca.crt'), certFile: pki('peer.crt'), keyFile: pki('peer.key') };
}

/** Gives the seconds that its etcd took. */
async function startControlPlane(founder) {
  const version = (await succeeded(run(KUBEADM, ['version', '-o', 'short']))).trim();
  configure(
    founder,
    document('InitConfiguration', {
      localAPIEndpoint: { advertiseAddress: founder.address },
      nodeRegistration: registration(founder),
    }),
    document('ClusterConfiguration', {
      kubernetesVersion: version.replace(/[-+].*/, ''),
      controlPlaneEndpoint: `${founder.address}:6443`,
      encryptionAlgorithm: 'ECDSA-P256',
    }),
  );
  for (const words of INIT_PHASES) await phase(founder, `init phase ${words}`);
  const firstVoterSeconds = await timed(async () => {
    await phase(founder, 'init phase etcd local');
    await startEtcd(founder);
    const client = connect(founder.clientUrl, tlsOf(founder));
    await client.ready().finally(client.close);
  });
  const onOldEtcd = TRAITS.feedsWatchCache ? [] : ['--watch-cache=false'];
  founder.start(APISERVER, [...(await argumentsIn(founder, 'kube-apiserver.yaml')), ...onOldEtcd]);

  const access = ['--kubeconfig', etc(founder, 'super-admin.conf'), '--cache-dir', founder.dir];
  const kubectl = (words) => succeeded(founder.run(KUBECTL, [...access, ...words.split(' ')]));
  await until(() => kubectl('get --raw /readyz'), { everyMs: 300, timeoutMs: 120_000 });
  for (const words of LATER_PHASES) await phase(founder, `init phase ${words}`);
  // kubeadm finds etcd through its pod, which needs this account.
  await kubectl('-n kube-system create serviceaccount default');
  await kubectl(
    '-n kube-system run etcd --image none --labels component=etcd,tier=control-plane ' +
      `--annotations kubeadm.kubernetes.io/etcd.advertise-client-urls=${founder.clientUrl}`,
  );
  return firstVoterSeconds;
}

async function prepare(node, founder) {
  configure(
    node,
    document('JoinConfiguration', {
      controlPlane: { localAPIEndpoint: { advertiseAddress: node.address } },
      discovery: { file: { kubeConfigPath: '/discovery.conf' } },
      nodeRegistration: registration(node),
    }),
  );
  cpSync(etc(founder, 'admin.conf'), join(node.dir, 'discovery.conf'));
  cpSync(etc(founder, 'pki'), etc(node, 'pki'), {
    recursive: true,
    filter: (path) => SHARED_KEYS.test(path),
  });
  await phase(node, 'join phase control-plane-prepare certs');
  await phase(node, 'join phase control-plane-prepare kubeconfig');
}

export async function found({ nodes: [founder, ...joiners] }) {
  const firstVoterSeconds = await startControlPlane(founder);
  for (const node of joiners) await prepare(node, founder);
  return {
    firstVoterSeconds,
    tls: tlsOf(founder),
    join: (node) => Promise.all([phase(node, 'join phase etcd-join'), startEtcd(node)]),
  };
}

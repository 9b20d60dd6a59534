// The folders that other tools leave behind, as `{dir, serverCa, peerCa}` and more.
import { createHash, createPrivateKey, randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { createAuthority } from '../support/authority.js';
import { run, succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';

/** A new P-256 CA in the given files, with its key as `EC PRIVATE KEY`. */
async function authorityAt(certFile, keyFile) {
  const made = await createAuthority();
  const key = createPrivateKey(readFileSync(made.keyFile)).export({ type: 'sec1', format: 'pem' });
  writeFileSync(certFile, readFileSync(made.certFile));
  writeFileSync(keyFile, key, { mode: 0o600 });
  return { certFile, keyFile };
}

/** What the gate reads of a k3s or rke2 server's data folder. */
export async function rancherFolder(program) {
  const dir = join(tempDir('rancher'), program);
  const server = join(dir, 'server');
  mkdirSync(join(server, 'tls/etcd'), { recursive: true });
  const pair = (stem) => authorityAt(join(server, `${stem}.crt`), join(server, `${stem}.key`));
  const apiCa = await pair('tls/server-ca');
  const pin = createHash('sha256').update(readFileSync(apiCa.certFile)).digest('hex');
  const [password, agentPassword] = [1, 2].map(() => randomBytes(16).toString('hex'));
  const [token, agentToken] = [`server:${password}`, `node:${agentPassword}`].map(
    (login) => `K10${pin}::${login}`,
  );
  const tokenFile = join(server, 'token');
  writeFileSync(tokenFile, `${token}\n`);
  writeFileSync(join(server, 'agent-token'), `${agentToken}\n`);
  return {
    ...{ program, dir, pin, token, tokenFile, password, agentToken, agentPassword, apiCa },
    serverCa: await pair('tls/etcd/server-ca'),
    peerCa: await pair('tls/etcd/peer-ca'),
  };
}

export async function cfsslFolder() {
  const dir = tempDir('cfssl');
  const ca = await authorityAt(join(dir, 'ca.pem'), join(dir, 'ca-key.pem'));
  return { dir, serverCa: ca, peerCa: ca };
}

/** /etc/kubernetes as the real kubeadm makes it, offline, for control planes at `addresses`. */
export async function kubeadmFolder(kubeadm, addresses) {
  const dir = tempDir('kubernetes');
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const documents = [
    {
      kind: 'InitConfiguration',
      // kubeadm refuses loopback here. This one is reserved for examples, and nothing dials it.
      localAPIEndpoint: { advertiseAddress: '192.0.2.1' },
      nodeRegistration: { name: 'ash', criSocket: `unix://${dir}/none.sock` },
    },
    {
      kind: 'ClusterConfiguration',
      kubernetesVersion: 'v1.34.0',
      controlPlaneEndpoint: `${addresses[0]}:6443`,
      certificatesDir: join(dir, 'pki'),
      etcd: { local: { serverCertSANs: addresses, peerCertSANs: addresses } },
    },
  ];
  const config = join(tempDir('kubeadm'), 'kubeadm.yaml');
  writeFileSync(config, documents.map((d) => stringify({ apiVersion, ...d })).join('---\n'));
  const phase = (...args) =>
    succeeded(run(kubeadm, ['init', 'phase', ...args, '--config', config]));
  await phase('certs', 'all');
  await phase('kubeconfig', 'super-admin', '--kubeconfig-dir', dir);

  const pki = (file) => join(dir, 'pki', file);
  const ca = { certFile: pki('etcd/ca.crt'), keyFile: pki('etcd/ca.key') };
  const security = (leaf) => ({
    'cert-file': pki(`etcd/${leaf}.crt`),
    'key-file': pki(`etcd/${leaf}.key`),
    'trusted-ca-file': ca.certFile,
    'client-cert-auth': true,
  });
  return {
    ...{ dir, pki, config, serverCa: ca, peerCa: ca },
    adminConfig: join(dir, 'super-admin.conf'),
    /** Makes a member use kubeadm's own certificates. */
    etcdConfig: {
      'client-transport-security': security('server'),
      'peer-transport-security': security('peer'),
    },
  };
}

/** Differs after any write, change of mode, or file that came and went. */
export const fingerprint = (dir) =>
  ['.', ...readdirSync(dir, { recursive: true }).sort()].map((name) => {
    const { ino, size, mtimeNs, ctimeNs } = statSync(join(dir, name), { bigint: true });
    return `${name} ${ino} ${size} ${mtimeNs} ${ctimeNs}`;
  });

// A joining node that does only what a test tells it to, by the API alone.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { createCsr, generateNodeKey } from '../../src/adapters/pki/node-key.ts';
import { nextAddress } from './addresses.js';
import { etcdProcess } from './etcd.js';
import { tempDir } from './sandbox.js';

export async function newNode(name, address = nextAddress()) {
  const dir = tempDir('node');
  const key = generateNodeKey();
  const save = (file, text) => {
    writeFileSync(join(dir, file), text);
    return join(dir, file);
  };
  const security = (leaf) => ({
    'cert-file': save(`${leaf}.crt`, node.admission.credentials[`${leaf}Cert`]),
    'trusted-ca-file': save(`${leaf}-ca.crt`, node.admission.credentials[`${leaf}Ca`]),
    'key-file': save('node.key', key),
    'client-cert-auth': true,
  });

  const node = {
    name,
    address,
    key,
    dir,
    csr: await createCsr(key),
    admission: null,
    etcd: etcdProcess(join(dir, 'etcd.yaml')),

    get id() {
      return node.admission.member.id;
    },

    /** Starts etcd from the latest admission. `config` is added to its file. */
    start(config) {
      const { etcdConfig } = node.admission;
      const settings = {
        ...etcdConfig,
        'data-dir': join(dir, 'data'),
        'listen-peer-urls': etcdConfig['initial-advertise-peer-urls'],
        'listen-client-urls': etcdConfig['advertise-client-urls'],
        'client-transport-security': security('server'),
        'peer-transport-security': security('peer'),
        logger: 'zap',
        'pre-vote': true,
        ...config,
      };
      save('etcd.yaml', stringify(settings));
      node.etcd.start();
    },
  };
  return node;
}

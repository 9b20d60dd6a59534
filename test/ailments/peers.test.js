// Peer URLs that a joiner could not use. Those that no test may dial are in test/core/ailments.test.js.
import { copyFileSync, readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { nextAddress } from '../support/addresses.js';
import { createAuthority, issue } from '../support/authority.js';
import { ETCD } from '../support/etcd.js';
import { decimalId, within } from '../support/outsider.js';
import { ailments } from './harness.js';

const code = 'PEER_UNUSABLE';
const SECURITY = 'peer-transport-security';

const setPeerUrls = ({ ash }, ...peerURLs) =>
  ash.client.raw.cluster.memberUpdate({ ID: decimalId(ash.id), peerURLs }, within(10_000));

/** Replaces the files of a member's peer certificate, which etcd reads at each handshake. */
async function reissue({ peerCa }, member, fields) {
  const sans = [member.address, '127.0.0.1'];
  const leaf = await issue(peerCa, { commonName: 'etcd-peer', sans, ...fields });
  const files = parse(readFileSync(member.configFile, 'utf8'))[SECURITY];
  copyFileSync(leaf.certFile, files['cert-file']);
  copyFileSync(leaf.keyFile, files['key-file']);
}

const setAsAdvised = (clinic, { text }) =>
  clinic.restartGate(parse(/Set (.+) in joingate\.yaml/.exec(text)[1]));

/** Debian's etcd 3.4 has no tls-max-version. */
const stopsAtTls12 = {
  title: 'it stops at TLS 1.2, and a joiner would need 1.3',
  async cause(clinic) {
    await clinic.reconfigure(clinic.ash, () => ({ 'tls-max-version': 'TLS1.2' }));
    await clinic.restartGate({ etcdConfig: { 'tls-min-version': 'TLS1.3' } });
  },
  code,
  about: 'ash',
  says: /would need TLS 1\.3/,
  advises: 'Take tls-min-version out of etcdConfig',
  cure: (clinic) => clinic.restartGate(),
};

let withTls;

ailments(t, 'a lone voter that was set up by hand', { voters: ['ash'] }, [
  {
    title: 'its peers would use plain HTTP',
    async cause(clinic) {
      const url = clinic.ash.peerUrl.replace('https:', 'http:');
      await setPeerUrls(clinic, url);
      await clinic.reconfigure(clinic.ash, (config) => {
        withTls = config;
        return { 'listen-peer-urls': url, [SECURITY]: {} };
      });
    },
    code,
    about: 'ash',
    says: /http:.* it is plain HTTP/,
    advises: 'with https in listen-peer-urls',
    async cure(clinic, remedy) {
      await clinic.reconfigure(clinic.ash, () => withTls);
      await remedy.run();
    },
  },
  {
    title: 'its second peer URL is closed',
    cause: (clinic) => setPeerUrls(clinic, clinic.ash.peerUrl, `https://${nextAddress()}:2380`),
    code,
    about: 'ash',
    says: /is running, but that port does not answer \(connection refused\)/,
  },
  {
    title: 'its certificate has its address only as the common name',
    cause: (clinic) =>
      reissue(clinic, clinic.ash, { commonName: clinic.ash.address, sans: ['other.test'] }),
    code,
    about: 'ash',
    says: /its certificate does not cover 127\./,
    advises: 'as a subject alternative name',
    cure: (clinic) => reissue(clinic, clinic.ash),
  },
  {
    title: 'its certificate has expired',
    cause: (clinic) => reissue(clinic, clinic.ash, { days: -0.5 }),
    code,
    about: 'ash',
    says: /certificate has expired/,
    advises: 'On ash, sign new certificates',
    cure: (clinic) => reissue(clinic, clinic.ash),
  },
  {
    title: 'its peer URL is its client URL',
    cause: (clinic) => setPeerUrls(clinic, clinic.ash.clientUrl),
    code,
    about: 'ash',
    says: /it is the client port of that member/,
  },
  {
    title: 'its certificate is for a client only',
    cause: (clinic) => reissue(clinic, clinic.ash, { usages: ['clientAuth'] }),
    code,
    about: 'ash',
    says: /its certificate lacks the serverAuth usage/,
    advises: 'both usages',
    cure: (clinic) => reissue(clinic, clinic.ash),
  },
  {
    title: 'its certificate is for a server only, so it could not dial a joiner',
    cause: (clinic) => reissue(clinic, clinic.ash, { usages: ['serverAuth'] }),
    code,
    about: 'ash',
    says: /lacks the clientAuth usage/,
    cure: (clinic) => reissue(clinic, clinic.ash),
  },
  {
    title: 'it has no CA for its peers, so it could not dial a joiner',
    cause: (clinic) =>
      clinic.reconfigure(clinic.ash, () => ({
        [SECURITY]: { ...withTls[SECURITY], 'trusted-ca-file': '', 'client-cert-auth': false },
      })),
    code,
    about: 'ash',
    says: /has no peer-trusted-ca-file/,
    cure: (clinic) => clinic.reconfigure(clinic.ash, () => withTls),
  },
  ...(ETCD.version.startsWith('3.4.') ? [] : [stopsAtTls12]),
  {
    title: 'it requires a common name of its peers, still over TLS 1.2',
    async cause(clinic) {
      await reissue(clinic, clinic.ash, { commonName: 'lab peer' });
      await clinic.reconfigure(clinic.ash, () => ({ PeerTLSInfo: { AllowedCN: 'lab peer' } }));
    },
    code,
    about: 'ash',
    says: /turns down a peer certificate with the common name "etcd-peer"/,
    cure: setAsAdvised,
  },
  {
    title: 'it requires another, over the newest TLS that it has',
    async cause(clinic) {
      await reissue(clinic, clinic.ash, { commonName: 'other peer' });
      const config = { PeerTLSInfo: { AllowedCN: 'other peer' }, 'tls-max-version': '' };
      await clinic.reconfigure(clinic.ash, () => config);
    },
    code,
    about: 'ash',
    says: /turns down a peer certificate with the common name "lab peer"/,
    cure: setAsAdvised,
  },
]);

async function withSeparatePeerCa() {
  const serverCa = await createAuthority();
  return {
    voters: ['ash'],
    adopted: { dir: serverCa.dir, serverCa, peerCa: await createAuthority() },
  };
}

ailments(t, 'a cluster that was adopted by its client CA', withSeparatePeerCa, [
  {
    title: 'its peers have another CA',
    code,
    about: 'ash',
    says: /is not signed by the gate's peer CA/,
    async cure(clinic, { text }) {
      const { certFile, keyFile } = clinic.peerCa;
      const command = /"(joingate ca set .*)"/.exec(text)[1];
      const filledIn = command
        .replace('FOLDER', clinic.dir)
        .replace('FILE', certFile)
        .replace('FILE', keyFile);
      await clinic.shell(filledIn);
    },
  },
]);

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { nextAddress } from './addresses.js';
import { createAuthority, issue } from './authority.js';
import { etcdProcess } from './etcd.js';
import { connect, etcdctl, hexId } from './outsider.js';
import { tempDir } from './sandbox.js';
import { until } from './until.js';

/** A member's name and URLs. Fields that are given win. */
export function planMember(given) {
  const { address = nextAddress(), ...rest } = typeof given === 'string' ? { name: given } : given;
  const host = address.includes(':') ? `[${address}]` : address;
  return { address, peerUrl: `https://${host}:2380`, clientUrl: `https://${host}:2379`, ...rest };
}

async function transportSecurity(authority, commonName, { address, sans = [] }) {
  // On loopback, peers see every caller as 127.0.0.1.
  const names = new Set([address, '127.0.0.1', 'localhost', ...sans]);
  const leaf = await issue(authority, { commonName, sans: [...names] });
  return {
    'cert-file': leaf.certFile,
    'key-file': leaf.keyFile,
    'trusted-ca-file': leaf.caFile,
    'client-cert-auth': true,
  };
}

/** Writes a planned member's certificates and configuration. Adds `dir`, `configFile` and `etcd`. */
export async function prepareMember(member, { peers, serverCa, peerCa = serverCa, config }) {
  const dir = tempDir('member');
  const configFile = join(dir, 'etcd.yaml');
  const settings = {
    name: member.name,
    'data-dir': join(dir, 'data'),
    'listen-peer-urls': member.peerUrl,
    'listen-client-urls': member.clientUrl,
    'initial-advertise-peer-urls': member.peerUrl,
    'advertise-client-urls': member.clientUrl,
    'initial-cluster': peers.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(','),
    'initial-cluster-state': 'new',
    'client-transport-security': await transportSecurity(serverCa, 'etcd-server', member),
    'peer-transport-security': await transportSecurity(peerCa, 'etcd-peer', member),
    logger: 'zap',
    ...config,
    ...member.config,
  };
  writeFileSync(configFile, stringify(settings));
  return { ...member, dir, configFile, etcd: etcdProcess(configFile) };
}

/**
 * Starts voters with mutual TLS from one `initial-cluster`, and waits until each has quorum. That
 * takes about a second, where growing a cluster takes five for each voter after the second.
 *
 * `members` are names, or `{name, address, sans, config}`. `serverCa` and `peerCa` are
 * `{certFile, keyFile}`, and default to one new CA. `config` is added to every member's file.
 */
export async function startStaticCluster(members = ['ash', 'birch', 'cedar'], options = {}) {
  const serverCa = options.serverCa ?? (await createAuthority());
  const peerCa = options.peerCa ?? serverCa;
  const peers = members.map(planMember);
  const tls = await issue(serverCa);
  const prepared = await Promise.all(
    peers.map((member) => prepareMember(member, { ...options, peers, serverCa, peerCa })),
  );
  for (const member of prepared) member.etcd.start();
  for (const member of prepared) {
    member.client = connect(member.clientUrl, tls);
    await member.client.ready().catch((cause) => {
      throw new Error(`${member.name} did not start:\n${member.etcd.logTail()}`, { cause });
    });
    member.id = hexId((await until(member.client.status)).header.member_id);
  }
  const endpoints = prepared.map((member) => member.clientUrl);
  const leader = () => until(() => Promise.any(prepared.map(ifLeading)));
  return {
    /** Each has `id`, `name`, `address`, `peerUrl`, `clientUrl`, `dir`, `etcd` and `client`. */
    members: prepared,
    endpoints,
    serverCa,
    peerCa,
    tls,
    etcdctl: (...args) => etcdctl(endpoints, tls, args),
    leader,
    /** Makes `member`, one of the first voters, the leader, so that killing another starts no election. */
    lead: (member) =>
      until(async () => {
        const current = await leader();
        if (current !== member) await current.client.moveLeader(member.id);
        return current === member;
      }),
    async stop() {
      for (const member of prepared) member.client.close();
      await Promise.all(prepared.map((member) => member.etcd.kill()));
    },
  };
}

async function ifLeading(member) {
  const { leader } = await member.client.status();
  if (hexId(leader) !== member.id) throw new Error(`${member.name} does not lead`);
  return member;
}

// One example for each route, by its operationId. A test holds them to the schemas.
const pem = (label) => `-----BEGIN ${label}-----\n…\n-----END ${label}-----\n`;
const certificate = pem('CERTIFICATE');
const csr = pem('CERTIFICATE REQUEST');
const time = '2026-01-31T12:00:00.000Z';
const id = '5f0c1e9a7b3d2468';

const member = (fields, address) => ({
  role: 'voter',
  isLeader: false,
  state: 'healthy',
  peerUrls: [`https://${address}:2380`],
  clientUrls: [`https://${address}:2379`],
  version: '3.5.30',
  dbSizeBytes: 20480,
  lagEntries: 0,
  latencyMs: 1,
  certificateExpiresAt: '2027-01-31T12:00:00.000Z',
  ...fields,
});
const ash = member(
  { id: '8e9e05c52164694d', name: 'ash-0f3c9a11', nodeName: 'ash', isLeader: true },
  '10.0.0.11',
);
const dune = member({ id: '91bc3c398fb3c146', name: 'dune-1a2b3c4d', nodeName: 'dune' }, '10.0.0.14');
const unknown = { version: null, dbSizeBytes: null, lagEntries: null, latencyMs: null };
const learner = { ...dune, ...unknown, role: 'learner', state: 'unstarted', clientUrls: [], certificateExpiresAt: null };
const alone = { available: true, voters: 1, healthy: 1, needed: 1, faultTolerance: 0 };
const fragile = {
  code: 'NO_FAULT_TOLERANCE',
  message: 'With 1 of 1 voter healthy, one more failure stops the cluster.',
  remedy: 'Bring the cluster to at least three healthy voters.',
};

const admission = {
  id,
  state: 'admitted',
  clusterId: 'cdf818194e3a8c32',
  member: learner,
  etcdConfig: {
    name: dune.name,
    'initial-cluster': `${ash.name}=${ash.peerUrls[0]},${dune.name}=${dune.peerUrls[0]}`,
    'initial-cluster-state': 'existing',
    'initial-advertise-peer-urls': dune.peerUrls[0],
    'advertise-client-urls': dune.clientUrls[0],
  },
  credentials: {
    serverCert: certificate,
    peerCert: certificate,
    clientCert: certificate,
    serverCa: certificate,
    peerCa: certificate,
  },
  promotion: { url: `/v1/join/${id}/promote`, token: 'eyJ…' },
  expiresAt: '2026-01-31T12:00:30.000Z',
  warnings: [],
};

const trust = { bundle: certificate, signer: '7c1d…' };
const report = { watches: true, controlsEtcd: true, awaitingRestart: [] };

const token = {
  id: 'b41d07c2a9e35f68',
  role: 'join',
  expiresAt: '2026-01-31T13:00:00.000Z',
  uses: 2,
  used: 0,
  name: null,
  cidr: '10.0.0.0/24',
  allowReplace: false,
  createdAt: time,
  createdBy: 'root@ash',
  revokedAt: null,
};

const client = {
  name: 'patroni-db1',
  state: 'active',
  keyId: '7c1e5a90d3b2468f0a1b2c3d4e5f6071',
  serial: '1d4f0b7a92c35e68a0b1c2d3e4f50617',
  issuedAt: time,
  expiresAt: '2027-01-31T12:00:00.000Z',
  ttlSeconds: 31536000,
  caIds: ['3b9d2f60a17c48e5b6c7d8e9f0a1b2c3'],
  createdAt: time,
  createdBy: 'root@ash',
  revokedAt: null,
};
const clientStatus = { ...client, ca: certificate, endpoints: ash.clientUrls };
const issuedClient = { ...clientStatus, certificate, token: 'eyJ…' };

const expiry = {
  time,
  type: 'expired',
  actor: 'joingate',
  member: { id: dune.id, name: dune.name },
  reason: `Its owner was silent for 30s. ${dune.name} (${dune.id}) has not started yet.`,
};

const live = { 200: { status: 'ok' } };
const ready = { ...live, 503: { status: 'unavailable' } };

const unavailable = (text) => ({
  kind: 'Status',
  apiVersion: 'v1',
  metadata: {},
  status: 'Failure',
  message: `joingate: ${text}`,
  reason: 'ServiceUnavailable',
  code: 503,
});
const forwarded = (answer) => ({
  program: 'k3s',
  200: answer,
  503: unavailable('No supervisor answers. Tried https://10.0.0.11:6443 (silent for 8s). …'),
});

const ref = { id: dune.id, name: dune.name };
const rollout = {
  id: 'c7a19e04d2b6f358',
  state: 'running',
  actor: 'root@ash',
  startedAt: time,
  members: [{ ...ref, state: 'waiting' }],
  findings: [],
};

export const EXAMPLES = {
  join: {
    body: { name: 'dune', address: '10.0.0.14', csr, etcdVersion: '3.5.30', ttlSeconds: 30 },
    200: { state: 'admissible', warnings: [] },
    201: admission,
  },
  found: {
    body: { name: 'dune', address: '10.0.0.14', csr },
    200: {
      id,
      clusterId: admission.clusterId,
      memberId: dune.id,
      etcdConfig: {
        ...admission.etcdConfig,
        'initial-cluster': `ash=${ash.peerUrls[0]},birch=https://10.0.0.12:2380,${dune.name}=${dune.peerUrls[0]}`,
        'initial-cluster-state': 'new',
        'initial-cluster-token': 'joingate-7d1e…',
      },
      credentials: admission.credentials,
      callback: { url: `/v1/join/${id}/founded`, token: 'eyJ…' },
    },
  },
  founded: {
    id,
    body: { name: 'dune', address: '10.0.0.14', csr, clusterId: admission.clusterId, memberId: dune.id },
    200: { ...admission, state: 'promoted', member: dune, expiresAt: null },
  },
  joinStatus: {
    id,
    200: {
      id,
      state: 'admitted',
      member: learner,
      progress: { stage: 'unstarted', lagEntries: null, message: `${dune.name} (${dune.id}) has not started yet.` },
      expiresAt: admission.expiresAt,
    },
  },
  promote: { id, 200: { state: 'promoted', member: dune, warnings: [] } },
  renew: { id, body: { csr }, 200: { ...admission, state: 'promoted', member: dune, expiresAt: null } },
  withdraw: { id },
  desiredState: { id, 200: { tag: '3f9a…', authorities: { server: trust, peer: trust }, report } },
  recordCertificates: { id, body: { certificates: [admission.credentials.peerCert] } },
  reportNode: { id, body: report },
  rejoin: {
    id,
    body: { name: 'dune', address: '10.0.0.14', csr, former: { clusterId: '5f1b0c9e7a3d2e48', memberId: '91bc3c398fb3c146' } },
    200: admission,
  },
  members: {
    200: {
      clusterId: admission.clusterId,
      kind: 'joingate',
      leaderId: ash.id,
      observedAt: time,
      admitting: true,
      quorum: alone,
      members: [ash],
      findings: [fragile],
    },
  },
  member: { id: ash.id, 200: ash },
  removeMember: { id: dune.id, 200: { removed: dune, quorum: alone, warnings: [fragile] } },
  leave: { id, 200: { removed: dune, quorum: alone, warnings: [fragile] } },
  beginMaintenance: {
    id: dune.id,
    body: { forSeconds: 1800 },
    200: {
      changed: true,
      member: { ...dune, maintenance: { actor: `token:${token.id}`, since: time, overdueAt: admission.expiresAt } },
    },
  },
  endMaintenance: { id: dune.id, 200: { changed: true, member: dune } },
  rollout: { 200: { rollout } },
  startRollout: {
    200: {
      changed: true,
      rollout,
      differences: [{ member: ref, settings: [{ key: 'snapshot-count', from: null, to: '5000' }], awaitingRestart: [] }],
    },
  },
  abortRollout: { 200: { changed: true, rollout: { ...rollout, state: 'aborted' } } },
  takeTurn: {
    id,
    body: { rolloutId: rollout.id, bundles: { server: '9b2f…', peer: '41ce…' } },
    200: { settings: { tuning: { 'snapshot-count': 5000 }, allowClientsWithoutCerts: false } },
  },
  endTurn: { id, body: { rolloutId: rollout.id } },
  createToken: {
    body: { role: 'join', ttlSeconds: 3600, uses: 2, cidr: token.cidr },
    201: { ...token, token: 'K10…::eyJ…' },
  },
  tokens: { 200: { tokens: [token] } },
  revokeToken: { id: token.id, 200: { id: token.id, changed: true, seen: true, alsoRevoked: [] } },
  issueClient: { body: { name: client.name, csr }, 201: issuedClient },
  clients: { 200: { clients: [client] } },
  client: { name: client.name, 200: clientStatus },
  renewClient: { name: client.name, body: { csr }, 200: issuedClient },
  revokeClient: { name: client.name, 200: { ...client, state: 'revoked', revokedAt: time, changed: true, warnings: [] } },
  events: { 200: { events: [{ id: '42', ...expiry }], next: null } },
  reconcile: { 200: { actions: [expiry], findings: [] } },
  snapshot: { 200: '…' },
  recordSnapshot: { 200: { savedAt: expiry.time } },
  dbInfo: {
    200: {
      members: [{ ID: 4127583920561837, name: ash.name, peerURLs: ash.peerUrls, clientURLs: ash.clientUrls }],
    },
    503: unavailable(
      `ADDRESS_CONFLICT: 10.0.0.14 belongs to ${dune.name} (${dune.id}), which does not answer. If dune is gone for good, …`,
    ),
  },
  supervisorConfig: forwarded({ ClusterDomain: 'cluster.local' }),
  supervisorBootstrap: forwarded({ ETCDServerCA: { Content: '…' } }),
  supervisorReadyz: forwarded('ok'),
  supervisorOther: { program: 'k3s', resource: 'p2p' },
  root: {},
  uiWithSlash: {},
  healthz: live,
  healthLive: live,
  readyz: ready,
  healthReady: ready,
  ping: { 200: 'pong' },
  cacerts: { 200: certificate },
  metrics: { 200: '# TYPE joingate_voters gauge\njoingate_voters 3\n' },
  openapi: { 200: { openapi: '3.1.0' } },
  ui: { 200: '<!doctype html>…' },
};

const taken = `10.0.0.14 belongs to ${dune.name} (${dune.id}), which does not answer.`;

export const PROBLEM_EXAMPLE = {
  type: 'urn:joingate:problem:address-conflict',
  title: 'Address belongs to another member',
  status: 409,
  code: 'ADDRESS_CONFLICT',
  retryable: false,
  detail: taken,
  findings: [
    {
      code: 'ADDRESS_CONFLICT',
      member: expiry.member,
      message: taken,
      remedy: `If dune is gone for good, join with --replace, or run: joingate members remove ${dune.id}`,
    },
  ],
};

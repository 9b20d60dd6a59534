// The routes of clients, on real etcd.
import t from 'tap';
import { createCsr, generateNodeKey } from '../../src/adapters/pki/node-key.ts';
import { MAX_SERIALS_PER_HOLDER } from '../../src/core/revocation/records.ts';
import { Site } from '../e2e/site.js';
import { startGate } from '../support/gate.js';
import { succeeded } from '../support/processes.js';

const site = await Site.init(t);
const [ash] = site.nodes;
await succeeded(site.found(ash));
const gate = await startGate({ dir: site.dir });
t.teardown(() => gate.close());

const newCsr = () => createCsr(generateNodeKey());
const issue = (body, token) => gate.call('POST', '/v1/clients', { body, token });
const renew = ({ name, csr, token }) =>
  gate.call('POST', `/v1/clients/${name}/renew`, { body: { csr }, token });
const revoke = (name, token) => gate.call('DELETE', `/v1/clients/${name}`, { token });

async function newClient(name) {
  const csr = await newCsr();
  return { csr, ...(await issue({ name, csr })).body };
}

async function revokedSerials() {
  const { holders } = JSON.parse(await ash.client.get('/joingate/v1/revocations'));
  return holders.flatMap(({ certificates }) => certificates.map(({ serial }) => serial));
}

t.test("a client's token renews only that client, with only its key", async (t) => {
  const [one, two] = [await newClient('one'), await newClient('two')];
  const before = await ash.client.revision();
  const { token } = one;
  t.match(await renew({ ...one, csr: two.csr }), { code: 'FORBIDDEN', body: { detail: /CSR/ } });
  t.match(await renew({ ...one, csr: 'text' }), { code: 'INVALID_REQUEST' });
  const refused = [
    await renew({ ...two, token }),
    await revoke('two', token),
    await issue({ name: 'three', csr: one.csr }, token),
    await issue({ name: 'three', csr: one.csr }, gate.token({ role: 'viewer' })),
    await issue({ name: 'three', csr: one.csr }, gate.token()),
  ];
  for (const path of ['clients/two', 'clients', 'members', 'tokens', 'snapshot']) {
    refused.push(await gate.call('GET', `/v1/${path}`, { token }));
  }
  t.same([...new Set(refused.map(({ code }) => code))], ['FORBIDDEN']);
  t.equal(await ash.client.revision(), before);
  t.equal((await renew(one)).status, 200);
});

t.test('a revoked key and its token stay out after the name has had another holder', async (t) => {
  const first = await newClient('reused');
  await revoke('reused');
  await newClient('reused');
  t.equal((await renew(first)).code, 'FORBIDDEN');
  await revoke('reused');
  t.match((await issue({ name: 'reused', csr: first.csr })).body.detail, /key was revoked/);
});

t.test('a revocation misses no certificate from renewals at the same moment', async (t) => {
  for (const name of ['busy1', 'busy2', 'busy3']) {
    const client = await newClient(name);
    const serials = [client.serial];
    const renewing = async () => {
      for (let reply; (reply = await renew(client)).code !== 'FORBIDDEN';) {
        if (reply.status === 200) serials.push(reply.body.serial);
      }
    };
    const both = [renewing(), renewing()];
    await renew(client);
    t.equal((await revoke(name)).status, 200);
    await Promise.all(both);
    const listed = await revokedSerials();
    t.same(
      serials.filter((serial) => !listed.includes(serial)),
      [],
    );
  }
});

t.test(
  'a client that renews very often keeps a bounded record that has every serial',
  async (t) => {
    const client = await newClient('eager');
    const serials = new Set([client.serial]);
    for (let count = 0; count < MAX_SERIALS_PER_HOLDER + 1; count++) {
      serials.add((await renew(client)).body.serial);
    }
    t.equal(serials.size, MAX_SERIALS_PER_HOLDER);
    await revoke('eager');
    t.same((await revokedSerials()).slice(-serials.size), [...serials]);
  },
);

t.test('the metrics have the expiry of each client that is not revoked', async (t) => {
  const { body } = await gate.call('GET', '/metrics');
  const series = body.matchAll(/^joingate_client_certificate_expiry\w+{name="(\w+)"} (\d+)$/gm);
  const { clients } = (await gate.call('GET', '/v1/clients')).body;
  t.same(
    [...series].map(([, name, seconds]) => [name, new Date(seconds * 1000).toISOString()]),
    ['one', 'two'].map((name) => [name, clients.find((c) => c.name === name).expiresAt]),
  );
});

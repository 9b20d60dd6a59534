// Making a founding token needs no etcd, and none runs here.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { json, Site } from '../e2e/site.js';
import { cli } from '../support/cli.js';

const HOUR_MS = 3_600_000;
const THREE = 'ash=10.0.0.1,birch=10.0.0.2,cedar=10.0.0.3';
const site = await Site.init(t);
const create = (...flags) => cli(['token', 'create', '--dir', site.dir, ...flags]);

t.test('a founding token lives for an hour, and carries the pin', async (t) => {
  const minted = await json(create('--founders', THREE, '--json'));
  t.match(minted, { role: 'founding', token: /^K10[0-9a-f]{64}::/, changed: true });
  t.equal(Math.round((Date.parse(minted.expiresAt) - Date.parse(minted.createdAt)) / HOUR_MS), 1);
});

t.test('a wrong list or flag gets its cause and its fix, and no token', async (t) => {
  const cases = [
    [['ash=10.0.0.1,birch=10.0.0.2'], /lists 2 hosts, and an even number.*one, three or five/s],
    [[`${THREE},dune=10.0.0.4,ASH=10.0.0.5`], /has the name ash twice.*its own name/s],
    [[`${THREE},dune=10.0.0.4,elm=10.0.0.1`], /has the address 10.0.0.1 twice.*its own address/s],
    [['ash'], /"ash", which is not NAME=IP.*Write it like/s],
    [['ash=ash.example'], /has an address that is "ash.example", which is not an IP/],
    [['10.0.0.1=ash'], /has a name that is "10.0.0.1", which is not a DNS name/],
    [[''], /lists 0 hosts/],
    [[THREE, '--ttl', '25h'], /--ttl/],
    [[THREE, '--uses', '3'], /--uses does not apply/],
    [[THREE, '--role', 'operator'], /--role does not apply/],
  ];
  for (const [flags, stderr] of cases) {
    t.match(await create('--founders', ...flags), { code: 2, stdout: /^$/, stderr }, `${flags}`);
  }
  t.match(await cli(['token', 'create', '--founders', THREE]), { code: 2, stderr: '--dir' });
});

t.test('a list that the gate would not allow is refused as the token is made', async (t) => {
  appendFileSync(join(site.dir, 'joingate.yaml'), 'maxVoters: 3\n');
  t.match(await create('--founders', `${THREE},dune=10.0.0.4,elm=10.0.0.5`), {
    code: 3,
    stdout: /^$/,
    stderr: 'the gate allows 3 voters',
  });
});

import { readFileSync } from 'node:fs';
import t from 'tap';
import { nextAddress } from '../support/addresses.js';
import { etcdOf, shell } from '../support/cli.js';
import { startCluster } from '../support/cluster.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';

const { skip } = needs('curl', 'openssl');
const page = readFileSync(new URL('../../docs/api.md', import.meta.url), 'utf8');
const script = [...page.matchAll(/^```sh\n([^]*?)^```/gm)].map(([, code]) => code).join('');

t.test("the manual's join with only curl and openssl", { skip }, async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const host = nextAddress();
  const gate = await cluster.startGate({ tlsSan: host });
  const GATE = await gate.app.listen({ host, port: 9345 });
  const cwd = tempDir('dune');
  t.teardown(() => etcdOf(cwd)?.kill());
  const env = { GATE, TOKEN: gate.token(), NAME: 'dune', ADDRESS: nextAddress() };
  const follow = (changes) => shell(script, { cwd, env: { ...env, ...changes } });

  const TOKEN = env.TOKEN.replace(/K10.{4}/, 'K10xxxx');
  t.match(await follow({ TOKEN }), { code: 1, stderr: "not the token's gate" });
  t.match(await follow({ NAME: 'ash' }), { code: 1, stderr: 'NAME_CONFLICT' });
  t.match(await follow(), { code: 0, stdout: '"state":"promoted"' });
  t.same(await cluster.roster(), ['ash', 'dune']);
});

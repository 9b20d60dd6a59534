import t from 'tap';
import { nextAddress } from '../support/addresses.js';
import { insist, startCluster } from '../support/cluster.js';
import { until } from '../support/until.js';
import { launchBrowser, openTab, skip } from './browser.js';

const HOSTILE_NAME = '<img src/onerror\u202e><script>alert(1)</script>';

/** A browser at the page of a replica that listens. */
async function openPage(t, cluster) {
  // With a longer probe timeout, every answer without quorum would be stale as it arrives.
  const gate = await cluster.startGate({ reconcileInterval: '0', probeTimeout: '1s' });
  const origin = await gate.app.listen({ host: nextAddress(), port: 9345 });
  return openTab(t, await launchBrowser(t), gate, `${origin}/ui`);
}

t.test('it follows a join, a death and a lost quorum as they happen', { skip }, async (t) => {
  const cluster = await startCluster(t);
  const { ash, birch, cedar } = cluster;
  await cluster.lead(ash);
  const { page, gate, trouble, sees, signIn, screenshot } = await openPage(t, cluster);
  const picture = () => page.getByRole('img').getAttribute('aria-label');
  await signIn();
  await sees('h1', 'Nodes can join');
  t.equal(await picture(), 'ash: leader, birch: healthy, cedar: healthy');
  t.same(await page.locator('.margin text').allTextContents(), ['1', 'may fail']);
  await screenshot('healthy');

  const maintenance = `/v1/members/${birch.id}/maintenance`;
  await insist((longPoll) => gate.call('PUT', maintenance, { body: {}, ...longPoll }));
  await sees('h1', 'A member is in maintenance');
  await sees('#members td', 'in maintenance');
  await sees('#events li:first-child', /birch-\w+ maintenance began/);
  t.equal(await picture(), 'ash: leader, birch: maintenance, cedar: healthy');
  await screenshot('maintenance');
  await insist((longPoll) => gate.call('DELETE', maintenance, longPoll));

  const dune = await cluster.admitted('dune');
  await sees('[aria-current=step]', 'Started');
  await sees('h1', /^A node is joining$/);
  dune.start();
  await sees('[aria-current=step]', 'Voting');

  await cedar.etcd.kill();
  await sees('h1', 'Joins are blocked');
  await sees('#findings', 'MEMBER_UNHEALTHY');
  await until(async () => (await picture()).includes('cedar: unreachable'));
  t.equal(await picture(), 'ash: leader, birch: healthy, cedar: unreachable, dune: learner');
  await screenshot('blocked');
  await page.getByRole('button', { name: 'Copy' }).first().click();
  const copied = await until(() => page.evaluate('navigator.clipboard.readText()'));
  t.equal(copied, `joingate members remove ${cedar.id}`);

  await insist((longPoll) => gate.remove(cedar.id, longPoll));
  await insist((longPoll) => gate.promote(dune, longPoll));
  await sees('#events li:first-child', /dune-\w+ promoted/);
  await sees('h1', 'Nodes can join');
  t.equal(await page.locator('.join').count(), 0);

  await Promise.all([birch.etcd.kill(), dune.etcd.kill()]);
  await sees('#findings', `recover from ${ash.name}`);
  await sees('h1', /^The cluster has no quorum$/);
  await page.emulateMedia({ colorScheme: 'dark' });
  await screenshot('no-quorum');

  await ash.etcd.kill();
  await sees('#outage', 'ETCD_UNREACHABLE');
  await gate.close();
  await sees('#outage', 'The gate does not answer');
  t.match(await page.locator('#note').textContent(), /^Last seen at/);
  t.equal(await page.locator('#members tr').count(), 3, 'the last picture stays');
  await screenshot('stale');
  t.same(trouble, []);
});

t.test('a name is text, a token stays in memory, and a phone fits', { skip }, async (t) => {
  const cluster = await startCluster(t, [{ name: HOSTILE_NAME }]);
  const { page, gate, trouble, headers, sees, signIn, screenshot } = await openPage(t, cluster);
  t.match(headers['content-security-policy'], /^default-src 'none'; script-src 'sha256-[^ ]+';/);
  await page.setViewportSize({ width: 360, height: 700 });

  for (const [token, complaint] of [
    ['K10abc', 'cut short'],
    ['tökén', 'odd character'],
    [gate.token(), 'needs the viewer role'],
  ]) {
    await signIn(token);
    await sees('#token-error', complaint);
  }
  await screenshot('sign-in');

  const { token, record } = gate.tokens.mintOffline({ role: 'viewer' }, true);
  await signIn(` ${token} `);
  await sees('#members th', HOSTILE_NAME.replace('\u202e', '\\u{202e}'));
  t.equal(await page.locator('main img, main script').count(), 0);
  t.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
  await screenshot('phone');

  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  t.not(await background(), light);

  t.same(await page.context().storageState(), { cookies: [], origins: [] });
  const traces = '[sessionStorage.length, token.value, location.search + location.hash]';
  t.same(await page.evaluate(traces), [0, '', '']);
  t.same(trouble, []);

  await gate.call('DELETE', `/v1/tokens/${record.id}`);
  await sees('#token-error', 'was revoked');
  t.equal(await page.locator('#members tr').count(), 0, 'what it showed goes with the token');
  await signIn();
  await sees('h1', 'Nodes can join');
  await page.reload();
  t.ok(await page.getByLabel('Viewer token').isVisible());
  await t.rejects(page.evaluate("document.body.innerHTML = '<b>'"), /TrustedHTML/);
});

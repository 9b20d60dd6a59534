import t from 'tap';
import { upgradeAdvice } from '../../src/core/upgrade-advice.ts';

const NAMES = ['ash', 'birch', 'cedar'];
const adviceFor = (versions, kind = 'joingate') =>
  upgradeAdvice(
    versions.map((version, index) => ({ id: `${index + 1}`, name: NAMES[index], version })),
    kind,
  );

// prettier-ignore
const CASES = [
  ['a series without support', ['3.4.23'], '3.4', '3.5', null, /ended in June 2026.*every member to etcd 3\.5\.32 or a later patch/],
  ['one member a patch too old', ['3.5.32', '3.5.31', '3.5.100'], '3.5', '3.6', '3.5.32 birch', /^First patch birch to etcd 3\.5\.32.*Only then upgrade every member to etcd 3\.6\.11/],
  ['patches that sort wrongly as text', ['3.6.9', '3.6.10'], '3.6', '3.7', '3.6.11 ash birch', /^First patch ash, birch to etcd 3\.6\.11/],
  ['the first patch that may go on', ['3.6.11', '3.6.17'], '3.6', '3.7', null, /^The safe next step is to upgrade every member to etcd 3\.7,/],
  ['an upgrade half done', ['3.6.17', '3.5.32', '3.5.32'], '3.5', '3.6', null, /unfinished.*upgrade birch, cedar to etcd 3\.6/],
  ['one begun from too old a patch', ['3.6.17', '3.5.30'], '3.5', '3.6', '3.5.32 birch', /unfinished\. First patch birch/],
  ['members two series apart', ['3.7.4', '3.5.32'], '3.5', '3.6', null, /upgrade birch to etcd 3\.6/],
  ['the newest series', ['3.7.4'], '3.7', null, null, /no etcd newer than 3\.7/],
  ['a member that is down', ['3.6.17', null], null, null, null, /^Upgrade nothing yet.*birch/],
];

for (const [situation, versions, from, to, patchFirst, message] of CASES) {
  t.test(`with ${situation}, the next upgrade is ${to ?? 'none'}`, async (t) => {
    const advice = adviceFor(versions);
    const { version, members } = advice.patchFirst ?? {};
    const patches = members ? [version, ...members.map(({ name }) => name)].join(' ') : null;
    t.same([advice.from, advice.to, patches], [from, to, patchFirst]);
    t.match(advice.message, message);
  });
}

t.test('on k3s, whose etcd is built in, the advice is for a release of k3s', async (t) => {
  t.match(adviceFor(['3.5.21-k3s1'], 'k3s').message, 'a release of k3s that has etcd 3.5.32');
});

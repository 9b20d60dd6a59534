import { Readable } from 'node:stream';
import t from 'tap';
import { tally } from '../../scripts/lib/tally.js';

/** The TAP of a subtest with the given lines inside, and its closing line. */
const subtest = (name, lines, ok = true) => [
  `# Subtest: ${name}`,
  ...lines.flat().map((line) => `    ${line}`),
  `${ok ? 'ok' : 'not ok'} - ${name}`,
];
const passing = subtest('adds', ['ok - one', 'ok - two', '1..2']);
const failing = subtest(
  'divides',
  ['not ok - by zero', '  ---', '  found: 7', '  ...', '1..1'],
  false,
);
const skipping = subtest('a.test.js', [passing, 'ok - balances # SKIP needs haproxy', '1..2']);

async function read(files, { code = 0, maySkip = true } = {}) {
  const text = ['TAP version 14', `1..${files.length}`, ...files.flat(), ''].join('\n');
  const said = [];
  const stream = Readable.from([Buffer.from(text)], { objectMode: false });
  const counts = await tally(stream, code, { say: (line) => said.push(line), maySkip });
  return { ...counts, said: said.join('\n') };
}

t.test('counts tests, and shows where each failure is', async (t) => {
  const files = [
    subtest('a.test.js', [passing, passing, '1..2']),
    subtest('b.test.js', [passing, failing, '1..2'], false),
  ];
  const outcome = await read(files, { code: 1 });
  t.has(outcome, { passed: 3, failed: 1, skipped: 0 });
  t.match(outcome.said, /FAILED: b.test.js > divides > by zero\n +found: 7$/);
});

t.test('a file that dies after its tests passed has failed', async (t) => {
  const outcome = await read([subtest('a.test.js', [passing], false)], { code: 1 });
  t.has(outcome, { passed: 1, failed: 1 });
});

t.test('a skip is named with its reason, and fails in CI', async (t) => {
  t.match(await read([skipping]), { failed: 0, skipped: 1, said: 'balances: needs haproxy' });
  t.has(await read([skipping], { maySkip: false }), { passed: 1, failed: 1, skipped: 0 });
});

t.test('a run with no test, or whose runner ended badly, has failed', async (t) => {
  t.has(await read([]), { passed: 0, failed: 1 });
  t.has(await read([subtest('a.test.js', [passing, '1..1'])], { code: 1 }), { failed: 1 });
});

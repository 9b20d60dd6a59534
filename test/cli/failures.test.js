import t from 'tap';
import { explain } from '../../src/cli/output/failures.ts';
import { runTask } from '../../src/cli/run-task.ts';
import { GateRefusal } from '../../src/client/errors.ts';
import { isRetryable } from '../../src/core/codes.ts';
import { retry } from '../../src/node/retry.ts';
import { SILENT } from '../../src/node/task.ts';

const CEDAR = { id: 'c3', name: 'cedar' };

function refusal(code, fields) {
  const findings = [{ code, message: `It is ${code}.`, remedy: '' }];
  return new GateRefusal({ code, retryable: isRetryable(code), findings, ...fields });
}

/** What a command says when the gate answers its attempts with these refusals. */
const explanationOf = (...refusals) =>
  runTask({ timeout: '30s' }, { parse: (_, text, parser) => parser(text) }, (task) =>
    retry({ ...task, reporter: SILENT }, () => Promise.reject(refusals.shift())),
  ).catch((error) => explain(error));

t.test('a command that changed nothing says "Refused"', async (t) => {
  const { exitCode, lines } = await explanationOf(refusal('NO_QUORUM'), refusal('CLUSTER_FULL'));
  t.same([exitCode, lines], [3, ['Refused: It is CLUSTER_FULL. [CLUSTER_FULL]']]);
});

t.test('a removal is reported even if only an earlier answer named it', async (t) => {
  const earlier = refusal('CLUSTER_SETTLING', { replaced: [CEDAR] });
  const { exitCode, lines, json } = await explanationOf(earlier, refusal('CLUSTER_FULL'));
  t.same(lines, [
    'Not finished: It is CLUSTER_FULL. [CLUSTER_FULL]',
    'Before it stopped:',
    '  Removed cedar (c3), which was dead.',
  ]);
  t.same([exitCode, json.replaced], [3, [CEDAR]]);
});

t.test('a later refusal does not hide an unconfirmed change', async (t) => {
  const { lines, json } = await explanationOf(refusal('CHANGE_UNCONFIRMED'), refusal('FORBIDDEN'));
  t.match(lines, [/^Not finished/, 'Before it stopped:', 'It is CHANGE_UNCONFIRMED.']);
  t.equal(json.unconfirmed.code, 'CHANGE_UNCONFIRMED');
});

t.test('a route or a field that the gate does not know asks for its upgrade', async (t) => {
  for (const [code, message] of [
    ['NOT_FOUND', 'No POST route has this path.'],
    ['INVALID_REQUEST', '"replaceDead" is no field.'],
  ]) {
    const findings = [{ code, message, remedy: 'For a caller of the API.' }];
    const { exitCode, lines } = await explanationOf(refusal(code, { findings }));
    t.match([exitCode, lines.join(' ')], [3, /Upgrade joingate on every replica/], message);
  }
});

import t from 'tap';
import { DAY_MS } from '../../../src/core/limits.ts';
import { planPhase } from '../../../src/core/plans/rotation.ts';
import { warningsForNode } from '../../../src/core/rules/warnings.ts';
import { NOW, observed } from './tables.js';

const [member] = observed('ash').members;
const OLD = { isAccepted: false, isServed: false };
const TRUSTS = { isAccepted: true, isServed: false };
const SERVES = { isAccepted: true, isServed: true };

function decide(phase, last, [client, peer] = [], caIds = ['new', 'old'], force = false) {
  const members = [{ member, client, peer }];
  const evidence = { phase: last, caId: 'new', members, clients: [{ name: 'app', caIds }] };
  const { kind, due, holdouts, leftBehind = [] } = planPhase({ phase, last, force }, evidence);
  return [kind, due ?? [], (holdouts ?? leftBehind).map(({ name }) => name)].flat().join(' ');
}

t.test('a phase runs only in its turn, and when it locks nobody out', async (t) => {
  // prettier-ignore
  const rows = [
    ['the first phase', decide('trust', null), 'run'],
    ['another rotation', decide('trust', 'retire'), 'run'],
    ['the same phase again', decide('sign', 'sign'), 'done'],
    ['a phase is left out', decide('retire', 'trust'), 'out-of-turn sign'],
    ['a step back', decide('trust', 'sign'), 'out-of-turn retire'],
    ['all trust the new CAs', decide('sign', 'trust', [TRUSTS, TRUSTS], ['old', 'new']), 'run'],
    ['the peer port does not', decide('sign', 'trust', [TRUSTS, OLD]), 'refuse ash'],
    ['the client port is silent', decide('sign', 'trust', [null, TRUSTS]), 'refuse ash'],
    ['a client does not', decide('sign', 'trust', [TRUSTS, TRUSTS], ['old']), 'refuse app'],
    ['a client does not, forced', decide('sign', 'trust', [TRUSTS, TRUSTS], ['old'], true), 'run app'],
    ['neither does, forced', decide('sign', 'trust', [OLD, OLD], ['old'], true), 'refuse ash'],
    ['all have new certificates', decide('retire', 'sign', [SERVES, SERVES]), 'run'],
    ['one port has not', decide('retire', 'sign', [TRUSTS, SERVES]), 'refuse ash'],
    ['a client has not', decide('retire', 'sign', [SERVES, SERVES], ['old', 'new']), 'refuse app'],
  ];
  for (const [situation, decision, expected] of rows) t.equal(decision, expected, situation);
});

t.test(
  "a CA's expiry is announced a year ahead, with the command where that applies",
  async (t) => {
    const remedies = (days, fields, kind = 'joingate') => {
      const authority = { name: 'ca.crt', expiresAt: NOW + days * DAY_MS, ...fields };
      return warningsForNode(observed('ash', { kind, staleEndpoints: [] }), [authority], null)
        .filter(({ code }) => code === 'CERTIFICATE_EXPIRING')
        .map(({ remedy }) => /joingate ca rotate .* --phase trust$/.test(remedy));
    };
    t.same(
      [remedies(366), remedies(364), remedies(364, { isForApi: true }), remedies(364, {}, 'k3s')],
      [[], [true], [false], [false]],
    );
  },
);

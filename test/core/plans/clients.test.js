import t from 'tap';
import { DAY_MS, MAX_CLIENTS } from '../../../src/core/limits.ts';
import {
  planRecordCertificate,
  planRevokeClient,
  roomAmong,
} from '../../../src/core/plans/clients.ts';
import { expiringClients } from '../../../src/core/rules/clients.ts';
import { grantOf, NOW, observed, policy, table } from './tables.js';

const client = (fields) => ({
  name: 'app',
  id: 'app-key',
  keyId: 'key',
  serial: '1',
  caIds: [],
  ttlMs: 365 * DAY_MS,
  expiresAt: NOW + DAY_MS,
  keepUntil: NOW + DAY_MS,
  revokedAt: null,
  ...fields,
});
const expired = { expiresAt: NOW - 1, keepUntil: NOW - 1 };
const operator = grantOf({ role: 'operator' });
const alarms = [{ memberId: '1', type: 'NOSPACE' }];

function seeing(record, { name = 'app', spare = null, ...cluster }) {
  const clients = new Map([
    [name, record],
    ['spare', spare],
  ]);
  return observed('ash', { records: { clients }, ...cluster });
}

function issue(record, fields, cluster) {
  const request = {
    name: 'app',
    grant: operator,
    keyId: 'key',
    ttlMs: null,
    room: {},
    policy,
    ...fields,
  };
  const signed = { serial: '2', expiresAt: NOW + 2 * DAY_MS, caIds: [] };
  return planRecordCertificate(seeing(record, { name: request.name, ...cluster }), request, signed);
}
const renew = (record, fields) => issue(record, { isRenewal: true, ...fields });
const revoke = (record, cluster = {}) =>
  planRevokeClient(seeing(record, cluster), { name: 'app', grant: operator });

const ISSUED = 'answer +client event client-issued';
const RENEWED = 'answer +client event client-renewed';
// A full record of serials repeats its last one, and a CA near its end gives every certificate one expiry.
const lookalike = { serial: '2', expiresAt: NOW + 2 * DAY_MS };
const full = { room: { isFull: true, spare: 'spare' } };

// prettier-ignore
table(t, 'issuing', [
  ['a new name', issue(null), ISSUED],
  ['the same key again', issue(client()), RENEWED],
  ['its own write, seen again', issue(client(lookalike)), 'answer'],
  ['the same serial and expiry, with other CAs', issue(client({ ...lookalike, caIds: ['old'] })), RENEWED],
  ['the same serial and expiry, with another lifetime', issue(client(lookalike), { ttlMs: 9 * DAY_MS }), RENEWED],
  ['another key', issue(client({ keyId: 'old' })), 'NAME_CONFLICT'],
  ['another key, while an older certificate lasts', issue(client({ keyId: 'old', expiresAt: 0 })), 'NAME_CONFLICT'],
  ['another key, after expiry', issue(client({ keyId: 'old', ...expired })), ISSUED],
  ['another key, after a revocation', issue(client({ keyId: 'old', revokedAt: 1 })), ISSUED],
  ['the revoked key', issue(client({ revokedAt: 1 })), 'FORBIDDEN'],
  ...['Root', 'joingate', 'etcd-client', 'etcd-peer', 'ash'].map((name) => [name, issue(null, { name }), 'FORBIDDEN']),
  ['an alarm', issue(null, {}, { alarms }), 'ALARM_ACTIVE'],
  ['a full store', issue(null, { room: { isFull: true } }), 'FORBIDDEN'],
  ['a full store, and a known name', issue(client(), { room: { isFull: true } }), RENEWED],
  ['a full store with an expired client', issue(null, full, { spare: client({ name: 'spare', ...expired }) }), 'answer +client -client event client-issued'],
  ['a full store whose expired client has just come back', issue(null, full, { spare: client({ name: 'spare' }) }), 'FORBIDDEN'],
]);

// prettier-ignore
table(t, 'renewing and revoking', [
  ['its own token', renew(client(), { grant: grantOf({ role: 'client', clientId: 'app-key' }) }), RENEWED],
  ["an earlier holder's token", renew(client(), { grant: grantOf({ role: 'client', clientId: 'app-old' }) }), 'FORBIDDEN'],
  ['an operator, with another key', renew(client({ keyId: 'old', ...expired })), 'FORBIDDEN'],
  ['an operator, for a revoked client', renew(client({ revokedAt: 1 })), 'FORBIDDEN'],
  ['an unknown client', renew(null), 'NOT_FOUND'],
  ['a revocation', revoke(client()), 'answer +client event client-revoked'],
  ['a second revocation', revoke(client({ revokedAt: 1 })), 'answer'],
  ['a revocation under an alarm', revoke(client(), { alarms }), 'ALARM_ACTIVE'],
]);

t.test('only a full store gives a record up, and never an active one', async (t) => {
  const active = Array.from({ length: MAX_CLIENTS - 1 }, () => client());
  t.same(roomAmong(active, NOW), { isFull: false });
  t.equal(roomAmong([...active, client()], NOW).spare, undefined);
  t.equal(roomAmong([...active, client({ name: 'gone', revokedAt: 1 })], NOW).spare, 'gone');
});

t.test('expiry is announced 30 days ahead, or in the last third of a shorter life', async (t) => {
  const warns = (leftDays, ttlDays, revokedAt = null) => {
    const record = client({
      expiresAt: NOW + leftDays * DAY_MS,
      ttlMs: ttlDays * DAY_MS,
      revokedAt,
    });
    return expiringClients([record], NOW).length > 0;
  };
  t.same(
    [warns(31, 365), warns(29, 365), warns(4, 9), warns(2, 9), warns(-1, 9), warns(1, 9, 1)],
    [false, true, false, true, true, false],
  );
});

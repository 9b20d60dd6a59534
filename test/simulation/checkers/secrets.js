// Rule 10: no token or CSR reaches etcd, the log or a refusal.
import { SECRET } from '../replica.js';
import { Violation } from './violation.js';

function requireClean(text, where) {
  if (text?.includes(SECRET)) throw new Violation('rule 10', `a secret is in ${where}`);
}

export const secrets = () => ({
  sent({ name, args }) {
    if (name === 'transact') for (const { value } of args[0].writes) requireClean(value, 'etcd');
  },

  logged(_replica, fields, message) {
    requireClean(JSON.stringify(fields) + message, 'the log');
  },

  replied(_request, { refusal }) {
    for (const { message, remedy } of refusal?.findings ?? []) {
      requireClean(message + remedy, 'a refusal');
    }
  },
});

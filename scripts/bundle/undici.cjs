// Stands for undici in the programs. They use only Pool's `request`, so the rest need not load.
const { subscribe } = require('node:diagnostics_channel');
const { setFlagsFromString } = require('node:v8');
const Pool = require('undici/lib/dispatcher/pool.js');

Pool.prototype.request = require('undici/lib/api/api-request.js');

// V8 would spend 60 ms of another core on optimising undici's parser, for a handful of replies.
// The flag is set late, because no saved bytecode is accepted after it.
subscribe('undici:client:beforeConnect', () =>
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering'),
);

module.exports = { Pool };

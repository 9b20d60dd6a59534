// Stands for undici in the programs. They use only Pool's `request`, so the rest need not load.
const Pool = require('undici/lib/dispatcher/pool.js');

Pool.prototype.request = require('undici/lib/api/api-request.js');

module.exports = { Pool };

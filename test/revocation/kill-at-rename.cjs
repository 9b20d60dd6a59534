// Loaded into a command, it kills that command just before it would replace the file KILL_AT.
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  if (String(to).endsWith(`/${process.env.KILL_AT}`)) process.kill(process.pid, 'SIGKILL');
  renameSync(from, to);
};
syncBuiltinESMExports();

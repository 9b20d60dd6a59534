// Preloaded into the command. KILL=before or KILL=after kills it as it replaces the folder's manifest.
const fs = require('node:fs/promises');
const { syncBuiltinESMExports } = require('node:module');

const { rename } = fs;
fs.rename = async (from, to) => {
  const killIf = (moment) =>
    to.endsWith('folder.json') &&
    process.env.KILL === moment &&
    process.kill(process.pid, 'SIGKILL');
  killIf('before');
  await rename(from, to);
  killIf('after');
};
syncBuiltinESMExports();

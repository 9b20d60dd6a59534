// The built command, run as a user runs it. `npm test` builds first; alone, run `npm run bundle`.
import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { BIN } from '../../scripts/lib/paths.js';
import { quote } from '../../scripts/lib/shell.js';
import { ETCD, etcdProcess } from './etcd.js';
import { entries } from './process-list.js';
import { launch, startDaemon } from './processes.js';
import { PROCESS_LIST, tempDir } from './sandbox.js';

if (!existsSync(BIN)) throw new Error(`${BIN} is missing. Run: npm run bundle`);

/** The usual value of `--start`. */
export const START_ETCD = 'exec etcd --config-file "$JOINGATE_ETCD_CONFIG"';

/** A value of `--stop`. It ends the etcd that START_ETCD last ran for the node, and no other process. */
export const STOP_ETCD = `${quote(process.execPath)} ${quote(join(import.meta.dirname, 'stop-etcd.js'))} ${quote(PROCESS_LIST)}`;

/** A folder with etcd's programs and `node`. This etcd adds itself to the process list as it starts. */
export const TOOLS = tempDir('tools', { onDisk: true });
writeFileSync(
  join(TOOLS, 'etcd'),
  `#!/bin/sh
read -r stat </proc/$$/stat
printf '%s\\t%s\\n' "$*" "$stat" >>${quote(PROCESS_LIST)} || exit
exec ${quote(ETCD.etcd)} "$@"
`,
  { mode: 0o755 },
);
symlinkSync(ETCD.etcdctl, join(TOOLS, 'etcdctl'));
if (ETCD.etcdutl) symlinkSync(ETCD.etcdutl, join(TOOLS, 'etcdutl'));
symlinkSync(process.execPath, join(TOOLS, 'node'));

const builtBin = tempDir('bin', { onDisk: true });
symlinkSync(BIN, join(builtBin, 'joingate'));
const PATH = [builtBin, TOOLS, process.env.PATH].join(delimiter);
const home = tempDir('home');

const asUser = (options = {}) => ({
  cwd: home,
  ...options,
  env: { PATH, HOME: home, ...options.env },
});

/** Starts `joingate ARGS`, and gives its growing `stdout` and `stderr`, `kill` and `done`. */
export const launchCli = (args, options) => launch(BIN, args, asUser(options));

/** Runs `joingate ARGS` to its end, and gives `{code, stdout, stderr}`. */
export const cli = (args, options) => launchCli(args, options).done;

/** Starts shell text, such as a printed remedy, with `joingate`, `etcd` and `etcdctl` on the path. */
export const launchShell = (script, options) => launch('/bin/sh', ['-ec', script], asUser(options));

/** Runs shell text to its end. */
export const shell = (script, options) => launchShell(script, options).done;

/** Runs `joingate ARGS` on a terminal, where both of its streams come out as `stdout`. */
export function onTerminal(args, options) {
  const command = ['joingate', ...args].map(quote).join(' ');
  return launch('script', ['-qec', command, '/dev/null'], asUser(options)).done;
}

/** Starts a command that keeps running, such as `serve`, and gives its handle. */
export const startCli = (args, options) => startDaemon(BIN, args, asUser(options));

/** The handle of the etcd that a start command last ran for this node folder, if any did. */
export function etcdOf(nodeDir) {
  const configFile = resolve(nodeDir, 'etcd.yaml');
  const entry = entries(PROCESS_LIST).findLast(({ label }) => label.endsWith(configFile));
  return entry && etcdProcess(configFile, { entry, logFile: join(nodeDir, 'start.log') });
}

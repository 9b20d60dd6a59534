// A folder and a shell for the demo. What it shows is exactly what it runs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BIN } from './paths.js';
import { quote } from './shell.js';

const START =
  'echo $$ >"$JOINGATE_ETCD_CONFIG.pid"; exec "$ETCD_BIN" --config-file "$JOINGATE_ETCD_CONFIG"';

/** It checks that each ID is still the demo's, as it may be run days later. */
const STOP = `dir=$(cd "$(dirname "$0")" && pwd -P) || exit
for pid in $(cat "$dir"/*.pid "$dir"/*/*.pid 2>/dev/null); do
  case $(readlink "/proc/$pid/cwd") in "$dir" | "$dir"/*) kill -KILL "$pid" ;; *) continue ;; esac
  while [ -e "/proc/$pid/cwd" ]; do sleep 0.1; done
done
rm -rf "$dir"
`;

const bold = (text) =>
  process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[1m${text}\x1b[0m` : text;

export function openStage({ etcd, version }) {
  const dir = mkdtempSync(join(tmpdir(), 'joingate-demo-'));
  const [profile, stop] = [join(dir, 'profile'), join(dir, 'stop')];
  const joingate = `${quote(process.execPath)} ${quote(BIN)}`;
  writeFileSync(stop, STOP);
  writeFileSync(profile, `cd ${quote(dir)}\njoingate() { ${joingate} "$@"; }\n`);
  const set = (name, value) => appendFileSync(profile, `export ${name}=${quote(value)}\n`);
  set('ETCD_BIN', etcd);
  set('JOINGATE_ETCD_VERSION', version);
  set('JOINGATE_START', START);

  // The pipe closes however the demo ends, so Ctrl-C and a crash clean up too.
  const cleaner = spawn('/bin/sh', ['-c', 'read -r _ || exec /bin/sh "$0"', stop], {
    detached: true,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const cleanerEnded = once(cleaner, 'exit');

  // The user's own JOINGATE_* settings may name a real cluster.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith('JOINGATE_')),
  );
  const shell = (command, options) =>
    spawn('/bin/sh', ['-c', `. ./profile; umask 077; ${command}`], { cwd: dir, env, ...options });

  console.log(`Working in ${dir}, with etcd ${version}`);
  return {
    set(name, value) {
      console.log(`$ export ${name}=${value}`);
      set(name, value);
    },

    heading: (text) => console.log(`\n${bold(`# ${text}`)}`),

    async run(command, expectedCode = 0) {
      console.log(bold(`$ ${command}`));
      const [code] = await once(shell(command, { stdio: ['ignore', 1, 1] }), 'exit');
      if (code === expectedCode) return;
      const log = join(dir, 'gate.log');
      const tail = existsSync(log)
        ? readFileSync(log, 'utf8').split('\n').slice(-6).join('\n')
        : '';
      throw new Error(`that command exited with ${code}, not ${expectedCode}.\n${tail}`);
    },

    serve(command) {
      console.log(bold(`$ ${command} > gate.log &`));
      const direct = command.replace('joingate', () => joingate);
      const gate = shell(`exec ${direct} >gate.log 2>&1`, { detached: true, stdio: 'ignore' });
      writeFileSync(join(dir, 'gate.pid'), `${gate.pid}\n`);
      gate.unref();
    },

    async keep(commands) {
      cleaner.stdin.end('keep\n');
      await cleanerEnded;
      const lines = [`. ${quote(profile)}`, ...commands].map((line) => `  ${line}`);
      console.log(`\nStill running. Try:\n${lines.join('\n')}`);
      console.log(`\nTo stop it and remove its files:\n  sh ${quote(stop)}`);
    },

    async close() {
      cleaner.stdin.end();
      await cleanerEnded;
    },
  };
}

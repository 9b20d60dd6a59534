// A folder and a shell for the demo. What it shows is exactly what it runs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BIN } from './paths.js';
import { quote } from './shell.js';

const START =
  'echo $$ >"$JOINGATE_ETCD_CONFIG.pid" && [ -e profile ] && exec "$ETCD_BIN" --config-file "$JOINGATE_ETCD_CONFIG"';

/** The script checks that each process ID is still the demo's, because it may be run days later. */
const STOP = `dir=$(cd "$(dirname "$0")" && pwd -P) || exit
end() {
  for pid in $(cat "$@" 2>/dev/null); do
    [ "$(readlink "/proc/$pid/cwd")" = "$dir" ] && kill -KILL "$pid" || continue
    # Its ports stay open until its last thread has ended.
    while grep -qs '^State:.[^Z]' "/proc/$pid"/task/*/status; do sleep 0.1; done
  done
}
# Whatever has not yet written down its ID will find this gone, and not start.
rm -f "$dir/profile"
# Commands first, as a join may be about to start an etcd.
end "$dir"/*.pid
end "$dir"/*/*.pid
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
  // For recover, which runs etcd and etcdutl.
  appendFileSync(profile, `export PATH=${quote(dirname(etcd))}:"$PATH"\n`);
  set('JOINGATE_ETCD_VERSION', version);
  set('JOINGATE_START', START);

  // The pipe closes however the demo ends, so a crash cleans up too.
  const cleaner = spawn('/bin/sh', ['-c', 'read -r _ || exec /bin/sh "$0"', stop], {
    detached: true,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const cleanerEnded = once(cleaner, 'exit');

  // The user's own JOINGATE_* settings may name a real cluster.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith('JOINGATE_')),
  );
  function shell(command, pidFile, options) {
    const direct = command.replace(/^joingate/, () => `exec ${joingate}`);
    const script = `echo $$ >${pidFile} && . ./profile && umask 077 && ${direct}`;
    // Ctrl-C is for the demo alone: a join that heard it would withdraw during the clean-up.
    return spawn('/bin/sh', ['-c', script], { cwd: dir, env, detached: true, ...options });
  }

  async function execute(command, pidFile, expectedCode) {
    const [code] = await once(shell(command, pidFile, { stdio: ['ignore', 1, 1] }), 'exit');
    // The demo was interrupted, so wait here until the signal's handler ends the process.
    if (cleaner.stdin.writableEnded) return new Promise(() => {});
    if (code === expectedCode) return;
    const log = join(dir, 'gate.log');
    const tail = existsSync(log) ? readFileSync(log, 'utf8').split('\n').slice(-6).join('\n') : '';
    throw new Error(`that command exited with ${code}, not ${expectedCode}.\n${tail}`);
  }

  async function close() {
    cleaner.stdin.end();
    await cleanerEnded;
  }
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => close().then(() => process.kill(process.pid, signal)));
  }

  console.log(`Working in ${dir}, with etcd ${version}`);
  return {
    set(name, value) {
      console.log(`$ export ${name}=${value}`);
      set(name, value);
    },

    heading: (text) => console.log(`\n${bold(`# ${text}`)}`),

    run(command, expectedCode = 0) {
      console.log(bold(`$ ${command}`));
      return execute(command, 'command.pid', expectedCode);
    },

    async runAtOnce(commands) {
      for (const line of [...commands.map((command) => `${command} &`), 'wait']) {
        console.log(bold(`$ ${line}`));
      }
      await Promise.all(commands.map((command, index) => execute(command, `job-${index}.pid`, 0)));
    },

    serve(command) {
      console.log(bold(`$ ${command} > gate.log &`));
      shell(`${command} >gate.log 2>&1`, 'gate.pid', { stdio: 'ignore' }).unref();
    },

    async keep(commands) {
      cleaner.stdin.end('keep\n');
      await cleanerEnded;
      const lines = [`. ${quote(profile)}`, ...commands].map((line) => `  ${line}`);
      console.log(`\nStill running. Try:\n${lines.join('\n')}`);
      console.log(`\nTo stop it and remove its files:\n  sh ${quote(stop)}`);
    },

    close,
  };
}

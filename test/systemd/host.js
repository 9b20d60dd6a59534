// A host that boots real systemd in a container, in a network namespace from `bridgedNetwork`.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run, startDaemon, succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';

/** They would act on the machine's clock, kernel or console, or wait for a person. */
const MASKED = [
  ...['timesyncd', 'sysctl', 'binfmt', 'modules-load', 'logind', 'firstboot'].map(
    (name) => `systemd-${name}.service`,
  ),
  ...['getty.target', 'console-getty.service', 'dbus.service', 'dbus.socket'],
];

/** The two hierarchies of a hybrid machine, or the only one. */
const CGROUP_ROOTS = existsSync('/sys/fs/cgroup/cgroup.procs')
  ? ['/sys/fs/cgroup']
  : ['/sys/fs/cgroup/systemd', '/sys/fs/cgroup/unified'].filter(existsSync);

/** A container outlives systemd-nspawn, but not the first process of a namespace around both. */
const ENDS_AS_ONE = ['--mount', '--pid', '--fork', '--mount-proc', '--kill-child'];

/** Exit 133 is how a container asks to be rebooted. */
const BOOT = `
for cgroup in $CGROUPS; do mkdir -p "$cgroup"; echo $$ >"$cgroup/cgroup.procs"; done
mount -t tmpfs tmpfs /run
while :; do
  systemd-nspawn --boot --register=no --keep-unit --console=passive "$@"
  [ $? = 133 ] || break
done`;

const childOf = (pid) => Number(execFileSync('pgrep', ['--oldest', '--parent', String(pid)]));

export function write(path, content, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

/** An empty system. It gets the machine's /usr as it boots, but has its own /usr/local. */
function makeRoot(name) {
  const root = join(tempDir(name, { onDisk: true }), name);
  const at = (path) => join(root, path);
  for (const dir of ['usr', 'opt', 'root', 'local/bin', 'var/log/journal', 'etc/systemd/system']) {
    mkdirSync(at(dir), { recursive: true });
  }
  for (const dir of ['bin', 'sbin', 'lib', 'lib64']) symlinkSync(`usr/${dir}`, at(dir));
  for (const unit of MASKED) symlinkSync('/dev/null', at(`etc/systemd/system/${unit}`));
  cpSync(realpathSync('/etc/os-release'), at('etc/os-release'));
  write(at('etc/passwd'), 'root:x:0:0::/root:/bin/sh\n');
  write(at('etc/group'), 'root:x:0:\n');
  write(at('etc/hostname'), `${name}\n`);
  write(at('etc/machine-id'), `${randomUUID().replaceAll('-', '')}\n`);
  return root;
}

export class Host {
  #cgroups = CGROUP_ROOTS.map((root) => join(root, `joingate-test-${randomUUID()}`));
  #supervisor;

  /** `files` is a folder that the host sees as /files. */
  constructor(name, link, files) {
    Object.assign(this, { name, link, files, address: link.address, root: makeRoot(name) });
  }

  get #init() {
    return childOf(childOf(childOf(this.#supervisor.pid)));
  }

  get isOn() {
    return this.#supervisor?.running ?? false;
  }

  async switchOn() {
    const flags = [
      `--directory=${this.root}`,
      '--bind-ro=/usr',
      `--bind=${this.root}/local:/usr/local`,
      `--bind-ro=${realpathSync(process.execPath)}:/usr/local/bin/node`,
      `--bind-ro=${this.files}:/files`,
      ...['--resolv-conf=off', '--timezone=off', '--link-journal=no'],
    ];
    const command = this.link.wrap('unshare', [...ENDS_AS_ONE, 'sh', '-c', BOOT, 'boot', ...flags]);
    this.#supervisor = startDaemon(...command, { env: { CGROUPS: this.#cgroups.join(' ') } });
    await this.booted();
  }

  /** With `earlier`, waits for a boot that has another ID. Gives the boot's ID. */
  booted(earlier) {
    const script = 'systemctl -q is-active multi-user.target; cat /proc/sys/kernel/random/boot_id';
    const isNew = async () => {
      if (!this.isOn) throw new Error(this.#supervisor.log());
      const id = await this.sh(script);
      return id !== earlier && id;
    };
    return until(isNew, { everyMs: 250, timeoutMs: 180_000, what: `${this.name} to boot` });
  }

  /** Runs shell text as root, and gives `{code, stdout, stderr}`. */
  run(script) {
    // A shutdown stops every process for a moment. If nsenter were the parent, it would stop itself
    // too, for good, and the container could not end without it. So setsid does the fork.
    const enter = [
      ...['--target', String(this.#init), '--all', '--root', '--wd', '--no-fork'],
      ...['setsid', '--fork', '--wait'],
    ];
    const env = { PATH: '/usr/local/bin:/usr/sbin:/usr/bin', HOME: '/root' };
    return run('nsenter', [...enter, 'sh', '-ec', `cd\n${script}`], { env, timeoutMs: 240_000 });
  }

  async sh(script) {
    return (await succeeded(this.run(script))).trim();
  }

  async switchOff() {
    await this.run('systemctl poweroff');
    await until(() => !this.isOn, { timeoutMs: 120_000, what: `${this.name} to shut down` });
  }

  async cutPower() {
    process.kill(this.#init, 'SIGKILL');
    await this.#supervisor.ended();
  }

  /** Also while the host is off. */
  journal(...flags) {
    const args = ['--directory', join(this.root, 'var/log/journal'), '--no-pager', ...flags];
    return execFileSync('journalctl', args, { encoding: 'utf8', maxBuffer: Infinity });
  }

  /** Waits for a unit to log this text, which journald may write a moment after the unit has. */
  logs(unit, text) {
    const what = `${unit} on ${this.name} to log: ${text}`;
    return until(() => this.journal(`--unit=${unit}`).includes(text), {
      everyMs: 500,
      timeoutMs: 90_000,
      what,
    });
  }

  async end() {
    await this.#supervisor?.kill();
    for (const cgroup of this.#cgroups.filter(existsSync)) {
      // That fails for as long as a process is left in one.
      const remove = () => run('find', [cgroup, '-depth', '-type', 'd', '-delete']);
      await until(async () => (await remove()).code === 0);
    }
  }
}

// Runs the examples of docs/maintenance.md as they are written, on a stand-in for a host.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../../scripts/lib/paths.js';
import { relocate } from '../deploy/relocate.js';
import { shell } from '../support/cli.js';
import { tempDir } from '../support/sandbox.js';

const PAGE = fs.readFileSync(join(ROOT, 'docs/maintenance.md'), 'utf8');

export function blocksUnder(heading) {
  const section = PAGE.split(/^## /m).find((text) => text.startsWith(heading));
  return [...section.matchAll(/^```\w+\n([^]*?)^```/gm)].map(([, code]) => code);
}

/** Like systemd's, its restart returns before etcd listens. It first notes how the others are. */
const systemctl = (root, { name, dir }) => `#!/bin/sh
case $1 in
  reboot) echo systemctl reboot; touch ${root}/stopping;;
  is-system-running) if [ -e ${root}/stopping ]; then echo stopping; else echo running; fi;;
  restart)
    kill $ETCD_PID
    while grep -qs etcd /proc/$ETCD_PID/cmdline; do sleep 0.02; done
    healthy=$(etcdctl endpoint health --endpoints $OTHERS --cacert ${dir}/tls/server-ca.crt \\
      --cert ${dir}/tls/client.crt --key ${dir}/tls/node.key 2>&1 | grep -c 'is healthy')
    echo "${name} restarted beside $healthy healthy" >>$LOG
    setsid etcd --config-file ${dir}/etcd.yaml >>${dir}/start.log 2>&1 </dev/null &
esac
`;

/** `dir` is its node's folder, if it has one. */
export function hostOf({ name, dir, clientUrl, gateDir, server }) {
  const root = tempDir('host', { onDisk: true });
  const here = (text) =>
    relocate(
      text.replace('https://10.0.0.11:9345', server).replace('https://10.0.0.11:2379', clientUrl),
      { root },
    )
      .replaceAll(`${root}/var/lib/joingate`, dir)
      .replaceAll(`${root}/etc/joingate `, `${gateDir} `);

  const host = {
    root,

    write(path, text, { isAsGiven = false } = {}) {
      fs.mkdirSync(dirname(root + path), { recursive: true });
      fs.writeFileSync(root + path, isAsGiven ? text : here(text), { mode: 0o755 });
    },

    run(script, { etcd, others = [], log = '' } = {}) {
      const env = {
        // A founder has saved no gate yet.
        ...(dir && { JOINGATE_SERVER: server }),
        ETCD_PID: String(etcd?.pid),
        OTHERS: others.map((other) => other.clientUrl).join(),
        LOG: log,
      };
      return shell(`PATH=${root}/bin:$PATH\n${here(script)}`, { cwd: root, env });
    },

    /** After a fresh boot, runs a unit's commands in their order, with its environment file. */
    startUnit(unit) {
      fs.rmSync(join(root, 'stopping'), { force: true });
      const values = (key) =>
        [...unit.matchAll(new RegExp(`^${key}=(.+)`, 'gm'))].map(([, v]) => v);
      const settings = values('EnvironmentFile').map((file) => `set -a; . ${file}`);
      return host.run([...settings, ...values('ExecStart')].join('\n'));
    },
  };
  host.write('/bin/systemctl', systemctl(root, { name, dir }), { isAsGiven: true });
  return host;
}

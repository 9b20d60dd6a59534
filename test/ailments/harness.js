// For each ailment: doctor, check, the page's data and a real join agree, and the printed remedy cures it.
import { readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { verdictOf } from '../../src/core/verdict.ts';
import { isWarning } from '../../src/core/codes.ts';
import { Node } from '../e2e/site.js';
import { nextAddress } from '../support/addresses.js';
import { cli, launchCli, shell, START_ETCD } from '../support/cli.js';
import { insist, startCluster } from '../support/cluster.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';

/** No timer may cure an ailment unasked. */
const SETTINGS = { reconcileInterval: '0' };

const DOCTOR_SAYS = {
  open: { code: 0, stdout: /^Nodes can join\./m },
  full: { code: 0, stdout: /^The cluster is full/m },
  joining: { code: 3, stdout: /^A node is joining/m },
  blocked: { code: 3, stdout: /^Joins are blocked/m },
};

const blockingCodes = (codes) => [...new Set(codes)].filter((code) => !isWarning(code)).sort();
const printedCodes = (text) =>
  blockingCodes([...text.matchAll(/ \[([A-Z_]+)\]$/gm)].map(([, code]) => code));

/** The finding as a command prints it: its line, and the indented remedy below. */
const printed = (text, code) =>
  new RegExp(`^.*\\[${code}\\]\\n(?: {2}.*\\n)*`, 'm').exec(text)?.[0];

/** A cluster from `startCluster`, with a gate that listens. Rows get it as their first argument. */
async function openClinic(t, { voters, ...options }) {
  const cluster = await startCluster(t, voters, options);
  const clinic = {
    ...cluster,

    /** Puts a new replica in place of the last, with these keys of joingate.yaml. */
    async restartGate(settings) {
      const host = nextAddress();
      const all = { ...SETTINGS, tlsSan: [host], ...options.settings, ...settings };
      clinic.gate = await cluster.startGate(all);
      clinic.url = await clinic.gate.app.listen({ host, port: 9345 });
    },

    /** Restarts a voter with the configuration that `edit` makes of its own. */
    async reconfigure(member, edit) {
      await member.etcd.kill();
      const config = parse(readFileSync(member.configFile, 'utf8'));
      writeFileSync(member.configFile, stringify({ ...config, ...(await edit(config)) }));
      member.etcd.start();
      await member.client.ready();
    },

    /** Runs shell text as an operator, with `joingate` and `etcdctl` set up for this cluster. */
    shell: (script) => succeeded(shell(script, { env: envOf(clinic, clinic.gate.operator) })),
  };
  await clinic.restartGate();
  return clinic;
}

const envOf = ({ url, members, tls }, token) => ({
  JOINGATE_SERVER: url,
  JOINGATE_TOKEN: token,
  JOINGATE_START: START_ETCD,
  ETCDCTL_ENDPOINTS: members[0].clientUrl,
  ETCDCTL_CACERT: tls.caFile,
  ETCDCTL_CERT: tls.certFile,
  ETCDCTL_KEY: tls.keyFile,
});

function launchJoin(t, clinic, node = new Node('dune')) {
  t.teardown(() => node.end());
  const env = envOf(clinic, clinic.gate.token());
  return launchCli(['join', ...node.flags, '--timeout', '60s'], { env });
}

/** What a real join prints, up to its refusal or to the cause that it waits for. */
async function refusedJoin(t, clinic, code) {
  const node = new Node('dune');
  const join = launchJoin(t, clinic, node);
  let hasEnded = false;
  void join.done.then(() => (hasEnded = true));
  await until(() => hasEnded || printed(join.stderr, code), { what: `the join to say ${code}` });
  const { stderr } = join;
  join.kill('SIGINT');
  await join.done;
  // Its last request may still be under way in the gate, and must not meet the cure.
  await clinic.gate.join({ name: node.name, address: node.address }, { dryRun: true });
  return stderr;
}

/** etcd really adds a learner. It is withdrawn, to leave the cluster as it was for the next row. */
async function admits(clinic) {
  const node = await clinic.admitted('dune', {}, clinic.gate);
  await insist((longPoll) => clinic.gate.withdraw(node, longPoll));
}

async function pageShowing(clinic, what, shows) {
  return until(
    async () => {
      const list = await clinic.gate.members();
      if (list.members && shows(list)) return list;
      throw new Error(JSON.stringify(list.findings, null, 1));
    },
    { everyMs: 100, what },
  );
}

async function examine(t, clinic, { code, verdict = 'blocked', says, about, onlyDoctor }) {
  const isIt = (finding) => finding.code === code && says.test(finding.message);
  const page = await pageShowing(
    clinic,
    `the page to show ${verdict} and ${says}`,
    ({ findings }) => verdictOf(findings) === verdict && (onlyDoctor || findings.some(isIt)),
  );
  t.equal(page.admitting, verdict === 'open', 'the page');
  if (about && !onlyDoctor) t.equal(page.findings.find(isIt).member.id, clinic[about].id);

  const [doctor, check, join] = await Promise.all([
    cli(['doctor'], { env: envOf(clinic, clinic.gate.operator) }),
    cli(['check', '--name', 'dune', '--address', nextAddress()], {
      env: envOf(clinic, clinic.gate.token()),
    }),
    verdict !== 'open' && refusedJoin(t, clinic, code),
  ]);
  t.match(doctor, DOCTOR_SAYS[verdict], 'doctor');
  t.match(printed(doctor.stdout, code), says, "doctor's cause");
  if (/^ {4}etcdctl /m.test(doctor.stdout)) t.match(doctor.stdout, /^etcdctl needs .*ETCDCTL_/m);
  t.equal(check.code, verdict === 'open' ? 0 : 3, 'check');

  const causes = blockingCodes(page.findings.map((finding) => finding.code));
  t.same(printedCodes(doctor.stdout), causes, "doctor has the page's causes");
  t.same(printedCodes(check.stderr), causes, "check has the page's causes");
  if (verdict === 'open') {
    await t.resolves(admits(clinic), 'a join is admitted');
  } else {
    t.match(printed(check.stderr, code), says, "check's cause");
    t.match(printed(join, code), says, "the join's cause");
    const ids = (members) => members.map(({ id }) => id).sort();
    const members = await until(() => clinic.members[0].client.members({ stale: true }));
    t.same(ids(members), ids(page.members), 'the join changed no member');
  }
  return printed(doctor.stdout, code);
}

/**
 * Plays rows, in order, on one cluster. `options` are `voters` and those of `startCluster`. The
 * first voter leads, and must stay. After the last cure, a node joins and becomes a voter.
 *
 * A row has:
 * - `title`, and `skip` if it needs a program.
 * - `cause(clinic)`, which makes the ailment.
 * - `code`, `says` (a pattern for the message), and `about` (the voter that it names, if any).
 * - `verdict`: `blocked` unless it is `open`, `full` or `joining`.
 * - `onlyDoctor`, for a warning that takes doctor's costly evidence to see.
 * - `advises`, a pattern for the remedy that doctor prints.
 * - `cure(clinic, remedy)`, which does what the remedy says in words. `remedy.run()` pastes its
 *   command into a shell, and is the default. `remedy.text` is the whole finding.
 */
export function ailments(t, title, options, rows) {
  t.test(title, async (t) => {
    const clinic = await openClinic(t, typeof options === 'function' ? await options() : options);
    await clinic.lead(clinic.members[0]);
    for (const row of rows) {
      const { title, skip, cause, code, advises, cure = (_, remedy) => remedy.run() } = row;
      await t.test(title, { skip }, async (t) => {
        await cause?.(clinic);
        const text = await examine(t, clinic, row);
        if (advises) t.match(text, advises, 'the remedy');
        const run = () => clinic.shell(/^ {4}(.+)$/m.exec(text)[1]);
        await cure(clinic, { text, run });
        const isCured = ({ admitting, findings }) =>
          admitting && !findings.some((finding) => finding.code === code);
        await t.resolves(pageShowing(clinic, 'the cure', isCured), 'it is cured');
        if (!row.onlyDoctor) return;
        t.notMatch(
          (await clinic.gate.call('GET', '/v1/members?thorough=true')).body.findings
            .map((f) => f.code)
            .join(),
          code,
        );
      });
    }
    t.match(await launchJoin(t, clinic).done, { code: 0 }, 'then a node joins');
  });
}

// What the tests of rollouts share: a site whose members all run `sync --watch`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { examples } from '../clients/manual.js';
import { json, says } from '../e2e/site.js';
import { cli, shell } from '../support/cli.js';

export const startWatches = (site, flags) =>
  Promise.all(site.nodes.map((node) => watchAgain(site, node, flags?.(node))));

/** Ends the node's `sync --watch`, if it has one, and starts another. */
export async function watchAgain(site, node, flags) {
  await killWatch(node);
  node.watch = site.watch(node, flags);
  await says(node.watch, /Up to date, and watching/);
}

export async function killWatch({ watch }) {
  watch?.kill('SIGKILL');
  await watch?.done;
}

/** Replaces `etcdConfig` in the gate's folder. A command with --dir uses it at once. */
export function configure(site, etcdConfig) {
  const file = join(site.dir, 'joingate.yaml');
  const others = readFileSync(file, 'utf8').replace(/^etcdConfig: .*\n/m, '');
  writeFileSync(file, `${others}etcdConfig: ${JSON.stringify(etcdConfig)}\n`);
}

export const rollout = (site, ...flags) =>
  cli(['rollout', '--dir', site.dir, ...flags], { timeoutMs: 120_000 });

/** Runs one example from a section of docs/rollout.md. */
export function follow(site, heading, index = 0) {
  const script = examples('rollout.md', heading, { root: '', nodes: [] })[index];
  return shell(script.replaceAll('/etc/joingate', site.dir));
}

export const members = (site) => json(cli(['members', '--dir', site.dir, '--json']));

export async function leaderLast(site) {
  const { leaderId } = await members(site);
  return site.nodes.toSorted((a, b) => (a.id === leaderId) - (b.id === leaderId));
}

export const pids = ({ nodes }) => nodes.map((node) => node.etcd.pid);

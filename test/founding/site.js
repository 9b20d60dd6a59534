// What the founding tests share. They use only the built command.
import { X509Certificate } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export const listOf = (nodes) => nodes.map(({ name, address }) => `${name}=${address}`).join();

export const filesOf = (node) => readdirSync(node.dir);

export const serialsOf = (node) =>
  ['server', 'peer', 'client'].map((leaf) =>
    new X509Certificate(node.read(`tls/${leaf}.crt`)).serialNumber.toLowerCase(),
  );

/** Ends the node's etcd, and deletes its whole folder's contents or only `part`. */
export async function wipe(node, part) {
  await node.end();
  for (const entry of part ? [part] : filesOf(node)) {
    rmSync(join(node.dir, entry), { recursive: true });
  }
}

/** What a command that was run with --json has refused, with its exit code. */
export async function refusalOf(outcome) {
  const { code, stdout, stderr } = await outcome;
  const problem = JSON.parse(stdout || '{}');
  return { exit: code, code: problem.code, remedy: problem.findings?.[0]?.remedy, stderr };
}

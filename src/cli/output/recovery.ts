/** What `recover` says before and after its work. */

import type { Step } from '../../core/distribution-recovery.ts';
import { shellWord } from '../../core/input.ts';
import type { Progress } from '../../node/recovery/progress.ts';
import type { Preview } from '../../node/recovery/recover.ts';

const STALE_WATCHERS =
  'Restart every client that watches or caches, such as kube-apiserver, or it may keep stale data.';

export function previewLines({ node, tool, losses }: Preview, source: string): string[] {
  const noBump = `${tool.program} ${tool.version} cannot raise the revision; ${String(tool.bumpNeeds)} can. Clients may see revisions a second time.`;
  return [
    `This makes ${node.name} at ${node.address} the only voter of a new cluster, from ${source}.`,
    ...[...losses, ...(tool.bumpNeeds === null ? [] : [noBump])].map((line) => `  ${line}`),
  ];
}

/** What is left for the operator. `endpoints` is the advice about those, if there is any. */
export function nextSteps(progress: Progress, gateDir: string, endpoints?: string): Step[] {
  const dir = `--dir ${shellWord(gateDir)}`;
  const rolledBack: Step[] = [
    {
      text: "The snapshot rolled back the gate's records: revocations and token uses since it was taken are forgotten. Revoke each such token again with joingate token revoke. This lists the tokens:",
      command: `joingate token list ${dir}`,
    },
    {
      text: 'If you cannot tell which, end all tokens once the other nodes are back. This command says how:',
      command: `joingate token rotate-secret ${dir}`,
    },
    {
      text: 'A node that was removed after the snapshot may come back. Shut it out with joingate members remove.',
    },
    {
      text: "The gate has also forgotten the certificates that were revoked since. Each node's own list keeps them, but a new node accepts them. Revoke each such client again with joingate client revoke. This lists the clients:",
      command: `joingate client list ${dir}`,
    },
    {
      text: 'A certificate that was signed after the snapshot, for a holder that is gone, cannot be revoked again. If one may be in the wrong hands, replace the CAs with joingate ca rotate.',
    },
  ];
  return [
    ...(endpoints === undefined ? [] : [{ text: endpoints }]),
    ...(progress.isRevisionBumped
      ? []
      : [{ text: `Warning: The revision was not raised. ${STALE_WATCHERS}` }]),
    ...(progress.snapshot === null ? [] : rolledBack),
    {
      text: 'Make sure that a gate runs. A former voter that runs joingate-sync then comes back by itself. On each other one, run joingate join with --server, --stop and --start. It needs no token. With the shipped units, that is:',
      command: 'systemctl restart joingate-join',
    },
    {
      text: 'This shows who is not back yet:',
      command: `joingate doctor ${dir}`,
    },
  ];
}

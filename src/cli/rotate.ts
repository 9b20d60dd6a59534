/** Runs one phase of a rotation on the gate's folder, if the cluster is ready for it. */

import { realpath } from 'node:fs/promises';
import type { Manifest } from '../config/folder/format.ts';
import { readManifest } from '../config/folder/load.ts';
import { refusePacked } from '../config/folder/replace.ts';
import { runPhase, setOldFilesAside } from '../config/folder/rotate.ts';
import { Refusal } from '../core/findings.ts';
import { printable, shellWord, UsageError } from '../core/input.ts';
import { isRancher } from '../core/names.ts';
import { planPhase, type PhaseRequest } from '../core/plans/rotation.ts';
import { rotateCommand, type Phase } from '../core/rotation.ts';
import { holdoutsOf, type Holdout } from '../core/rules/rotation.ts';
import { Failure } from '../node/failure.ts';
import { withFolderLock } from '../node/folder-lock.ts';
import type { Wiring } from './command.ts';
import { remedyLines } from './output/print.ts';

export interface PhaseResult {
  changed: boolean;
  /** The clients that --force overrode. */
  leftBehind: string[];
  /** Only when a phase is run again: who has not finished it. Null if that is not known. */
  waitingFor: Holdout[] | null;
}

function refuseAdopted(dir: string, { kind }: Manifest): void {
  if (kind === 'joingate') return;
  throw new Failure(
    'refused',
    `${printable(dir)} is the folder of an adopted cluster. joingate rotates only the CAs that it made.`,
    {
      remedy: isRancher(kind)
        ? `Rotate them with "${kind} certificate rotate-ca", and then restart the gate.`
        : 'Replace them with the tool that made them. If their files get other names, point the gate at those with "joingate ca set".',
    },
  );
}

function outOfTurn(dir: string, { phase, last }: PhaseRequest, due: Phase): Failure {
  const state = due === 'trust' ? 'no rotation is under way' : `the last phase was "${last}"`;
  return new Failure(
    'refused',
    `The phase "${phase}" is out of turn: ${state}. Nothing was changed.`,
    {
      remedy: `The order is trust, sign, retire. To ${due === 'trust' ? 'begin' : 'go on'}, run: ${rotateCommand(due, shellWord(dir))}`,
    },
  );
}

export const holdoutLines = (holdouts: readonly Holdout[]): string[] =>
  holdouts.flatMap(({ message, remedy }) => [message, ...remedyLines(remedy)]);

/** A repeated phase succeeds even if the cluster is down, or the retired CAs have been deleted. */
function nullIfUnknown(error: unknown): null {
  if (error instanceof Refusal || error instanceof UsageError) return null;
  throw error;
}

function notReady({ phase, last }: PhaseRequest, holdouts: readonly Holdout[]): Failure {
  const names = holdouts.map(({ name }) => name).join(', ');
  return new Failure(
    'refused',
    `The phase "${phase}" must wait for ${names} to finish "${last}". Nothing was changed.`,
    {
      remedy: holdouts.some(({ member }) => member)
        ? 'Do what is said below, and run this again. --force does not override a member.'
        : 'Do what is said below, and run this again. With --force, these clients lose their access to etcd until they renew.',
      notes: holdoutLines(holdouts),
    },
  );
}

export async function rotate(
  dir: string,
  { phase, force }: Omit<PhaseRequest, 'last'>,
  wiring: Pick<Wiring, 'checkRotation'>,
): Promise<PhaseResult> {
  refuseAdopted(dir, readManifest(dir));
  refusePacked(dir);
  return withFolderLock(await realpath(dir), async () => {
    const manifest = readManifest(dir);
    const request = { phase, force, last: manifest.rotation?.phase ?? null };
    let decision = planPhase(request);
    if (decision.kind === 'need-evidence') {
      decision = planPhase(request, await wiring.checkRotation(dir));
    }
    switch (decision.kind) {
      case 'need-evidence':
        throw new UsageError(`${printable(dir)} was changed meanwhile. Run this again.`);
      case 'out-of-turn':
        throw outOfTurn(dir, request, decision.due);
      case 'refuse':
        throw notReady(request, decision.holdouts);
      case 'done': {
        // The run before may have been killed before it had moved all the files.
        const changed = phase === 'retire' && (await setOldFilesAside(dir));
        const waitingFor = await wiring.checkRotation(dir).then(holdoutsOf, nullIfUnknown);
        return { changed, leftBehind: [], waitingFor };
      }
      case 'run':
        await runPhase(dir, phase, manifest);
        if (phase === 'retire') await setOldFilesAside(dir);
        return {
          changed: true,
          leftBehind: decision.leftBehind.map(({ name }) => name),
          waitingFor: null,
        };
    }
  });
}

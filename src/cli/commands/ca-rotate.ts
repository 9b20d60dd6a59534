import { InvalidValue, shellWord } from '../../core/input.ts';
import { phaseAfter, PHASES, rotateCommand, type Phase } from '../../core/rotation.ts';
import { DIR_FLAG, JSON_FLAG, type CommandSpec } from '../command.ts';
import { stepLines } from '../output/print.ts';

const STATE: Record<Phase, string> = {
  trust: 'The folder has new etcd CAs beside the old ones, which still sign.',
  sign: 'The new etcd CAs sign, and the old ones are still trusted.',
  retire: 'Only the new etcd CAs are left. The old keys are set aside in the subfolder "retired".',
};

function parsePhase(text: string): Phase {
  const phase = PHASES.find((known) => known === text);
  if (phase) return phase;
  throw new InvalidValue('is not a phase', 'Give trust, sign or retire, in that order.');
}

/** What is left to do once a phase has been run. */
const stepsAfterPhase = (phase: Phase, dir: string): string[] => [
  'If a replica has its own copy of the folder, or a packed one, update that.',
  `Restart the members with these CAs: joingate rollout --dir ${dir} --wait`,
  phase === 'retire'
    ? 'Each client drops the old CAs at its next renewal.'
    : 'Renew each client with "joingate client renew", and restart its application.',
];

const lastStep = (phase: Phase, dir: string): string =>
  phase === 'retire'
    ? 'Back the folder up again. A copy from before the rotation no longer reaches the cluster.'
    : `Go on: ${rotateCommand(phaseAfter(phase), dir)}`;

export const command: CommandSpec = {
  name: 'ca rotate',
  summary: "Replace etcd's CAs in three phases, with a rollout after each. Tokens keep working.",
  flags: [
    DIR_FLAG,
    {
      syntax: '--phase <phase>',
      help: 'trust adds the new CAs, sign issues from them, retire drops the old',
      required: true,
    },
    { syntax: '--force', help: 'go on although some clients have not renewed' },
    JSON_FLAG,
  ],
  example: 'joingate ca rotate --dir /etc/joingate --phase trust',
  async run(flags: { dir: string; phase: string; force?: boolean }, { parse, report, wiring }) {
    const phase = parse('phase', flags.phase, parsePhase) as Phase;
    const { holdoutLines, rotate } = await import('../rotate.ts');
    const request = { phase, force: flags.force ?? false };
    const { changed, leftBehind, waitingFor } = await rotate(flags.dir, request, wiring);
    const dir = shellWord(flags.dir);
    const isFinished = waitingFor?.length === 0;
    const steps = [...(isFinished ? [] : stepsAfterPhase(phase, dir)), lastStep(phase, dir)];
    const next = phase === 'retire' ? null : phaseAfter(phase);
    const names = waitingFor?.map(({ name }) => name) ?? null;
    report({ phase, changed, next, leftBehind, waitingFor: names }, [
      changed
        ? STATE[phase]
        : `This phase was already run, so nothing was changed. ${STATE[phase]}`,
      ...(leftBehind.length > 0
        ? [`These clients lose their access to etcd until they renew: ${leftBehind.join(', ')}.`]
        : []),
      ...(isFinished ? ['Everyone has finished this phase.'] : holdoutLines(waitingFor ?? [])),
      'Next:',
      ...stepLines(steps.map((text) => ({ text }))),
    ]);
  },
};

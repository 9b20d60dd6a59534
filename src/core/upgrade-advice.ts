/** Which upgrade of etcd is safe next. It is advice: no finding, and no join depends on it. */

import type { MemberRef } from './findings.ts';
import { printable } from './input.ts';
import { isRancher, type ClusterKind } from './names.ts';
import { formatMinor, minorsOf } from './versions.ts';

/** From etcd's upgrade guides: the series that comes next, and the first patch that may go there. */
const STEPS: Record<string, { to: string; fromPatch: number } | undefined> = {
  '3.4': { to: '3.5', fromPatch: 0 },
  '3.5': { to: '3.6', fromPatch: 32 },
  '3.6': { to: '3.7', fromPatch: 11 },
};

interface Versioned extends MemberRef {
  version: string | null;
}

export interface UpgradeAdvice {
  /** The oldest series that a member runs. Null while any member's version is unknown. */
  from: string | null;
  /** The series to go to next. Null if there is none, or `from` is unknown. */
  to: string | null;
  /** The members that need a later patch of `from` before they go there. */
  patchFirst: { version: string; members: MemberRef[] } | null;
  message: string;
}

const namesOf = (members: readonly MemberRef[]): string =>
  members.map(({ id, name }) => printable(name) || id).join(', ');

const seriesOf = (member: Versioned): string | undefined => minorsOf([member]).map(formatMinor)[0];

const patchOf = ({ version }: Versioned): number =>
  Number(/^v?\d+\.\d+\.(\d+)/.exec(version ?? '')?.[1] ?? 0);

/** It names the patch that the following upgrade needs, which saves a round of restarts. */
function target(series: string): string {
  const patch = STEPS[series]?.fromPatch;
  return patch ? `${series}.${patch} or a later patch` : series;
}

const noStep = (from: string | null, message: string): UpgradeAdvice => ({
  from,
  to: null,
  patchFirst: null,
  message,
});

export function upgradeAdvice(members: readonly Versioned[], kind: ClusterKind): UpgradeAdvice {
  const unknown = members.filter((member) => seriesOf(member) === undefined);
  const [from, ...newer] = minorsOf(members).map(formatMinor);
  if (from === undefined || unknown.length > 0) {
    return noStep(null, `Upgrade nothing yet: the version of ${namesOf(unknown)} is unknown.`);
  }
  const step = STEPS[from];
  if (!step) return noStep(from, `None is needed. This joingate knows no etcd newer than ${from}.`);

  const oldest = members.filter((member) => seriesOf(member) === from);
  const unpatched = oldest.filter((member) => patchOf(member) < step.fromPatch);
  const etcd = isRancher(kind) ? `a release of ${kind} that has etcd` : 'etcd';
  const who = newer.length > 0 ? namesOf(oldest) : 'every member';
  const upgrade = `upgrade ${who} to ${etcd} ${target(step.to)}, one at a time.`;
  const sentences = [
    ...(from === '3.4' ? ["etcd's support for 3.4 ended in June 2026."] : []),
    ...(newer.length > 0 ? ['An upgrade is unfinished.'] : []),
    unpatched.length > 0
      ? `First patch ${namesOf(unpatched)} to ${etcd} ${target(from)}. Only then ${upgrade}`
      : `The safe next step is to ${upgrade}`,
  ];
  const patchFirst = {
    version: `${from}.${step.fromPatch}`,
    members: unpatched.map(({ id, name }) => ({ id, name })),
  };
  return {
    from,
    to: step.to,
    patchFirst: unpatched.length > 0 ? patchFirst : null,
    message: sentences.join(' '),
  };
}

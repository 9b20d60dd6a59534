// One cluster's life, from its founding until enough nodes have joined it, and then its recovery.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Random } from '../simulation/random.js';
import { Checks } from './checks.js';
import { foundTogether } from './founding.js';
import { playRecovery } from './recovery.js';
import { playRound } from './round.js';
import { Site } from './site.js';

export function newDiary(say = () => {}) {
  const [lines, counts] = [[], {}];
  return {
    lines,
    counts,
    count: (what, n = 1) => (counts[what] = (counts[what] ?? 0) + n),
    note(text) {
      lines.push(`${new Date().toISOString()} ${text.replaceAll('\n', '\n    ')}`);
      say(lines.at(-1));
    },
  };
}

/** The seed decides the operations and the faults. Timing is real, so it differs from run to run. */
export async function runCluster({ seed, joins, network, say }) {
  const diary = newDiary(say);
  const random = new Random(seed);
  const site = new Site(network, diary);
  let checks;
  try {
    // An odd seed's cluster starts from one voter, so that it passes through two.
    const endFounding = await (seed % 2 === 0 ? foundTogether(site, random) : site.found());
    checks = new Checks(site);
    await endFounding?.(checks);
    while ((diary.counts.joins ?? 0) < joins) await playRound(site, checks, random);
    await playRecovery(site, checks, random);
    await checks.nothingIsLost();
    const { acknowledged, failed } = await checks.stop();
    diary.count('writes acknowledged', acknowledged.length);
    diary.count('writes failed or timed out', failed.length);
    return { counts: diary.counts };
  } catch (error) {
    const logs = mkdtempSync(join(tmpdir(), `joingate-chaos-${seed}-`));
    site.saveLogs(logs);
    writeFileSync(join(logs, 'story.txt'), `${diary.lines.join('\n')}\n${error.stack}\n`);
    const failure = { seed, rule: error.rule ?? 'harness', message: error.message, logs };
    return { counts: diary.counts, failure };
  } finally {
    await checks?.stop();
    await site.close();
  }
}

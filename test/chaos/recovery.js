// A cluster's last round: it loses its majority under writes, and one survivor is recovered.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until.js';

/** What the command has said when it is killed. Null spares it. */
const KILL_AFTER = [
  null,
  'only voter',
  'Building',
  'Checking that',
  'Moved the old',
  'Started etcd',
];
/** Each further one would only add etcd's 5 s window. */
const MAX_RETURNING = 2;

async function killRecover(site, survivor, random) {
  const [cue, delayMs] = [random.pick(KILL_AFTER), random.pick([0, 5, 20, 100])];
  if (cue === null) return;
  const command = site.launchRecover(survivor);
  let hasEnded = false;
  const ending = command.done.finally(() => (hasEnded = true));
  await until(() => hasEnded || command.stderr.includes(cue), { everyMs: 2, timeoutMs: 100_000 });
  await sleep(delayMs);
  command.kill('SIGKILL');
  if ((await ending).signal === null) return;
  site.diary.count('fault: kill a recover command');
  site.diary.note(`kill a recover command, ${delayMs} ms after "${cue}"`);
}

/** A boot does not wait long for a gate. If none answers in time, it says to run the command again. */
function comeBack(site, node) {
  const boot = async () => {
    await node.powerOff();
    return site.launchJoin(node).done;
  };
  const isBack = ({ code, stderr }) => code === 0 && !stderr.includes('No gate has confirmed');
  return site.insist(`The return of ${node.name}`, boot, isBack);
}

export async function playRecovery(site, checks, random) {
  const survivor = random.pick(site.voters);
  const lost = site.voters.filter((node) => node !== survivor);
  const isKilledToo = lost.length === 0 || random.chance(0.5);
  const state = isKilledToo ? 'killed' : 'running';
  site.diary.note(`== With ${site.voters.length} voters: recover (${survivor.name}, ${state})`);

  // Once the survivor has acknowledged a write it has all earlier ones, so none may be lost.
  site.voters = [survivor];
  await checks.quorumHolds();
  await Promise.all([...lost, ...(isKilledToo ? [survivor] : [])].map((node) => node.powerOff()));

  await killRecover(site, survivor, random);
  await site.insist(`The recovery of ${survivor.name}`, () => site.launchRecover(survivor).done);
  await checks.quorumHolds();

  // The replica with no timer may never have heard of the survivor. The other has to follow it.
  await site.replicas[1].daemon.kill();
  site.startReplica(site.replicas[1]);
  const returning = lost.slice(0, MAX_RETURNING);
  await Promise.all(returning.map((node) => comeBack(site, node)));
  site.voters.push(...returning);
  await checks.comesToRest();
  site.diary.count('operation: recover');
  site.diary.count('former voters that came back', returning.length);
}

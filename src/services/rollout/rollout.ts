import type { WaitTimeout } from '../../change/long-poll.ts';
import type { Cluster } from '../../core/cluster.ts';
import { refuseIfAny } from '../../core/findings.ts';
import { actorOf, type Grant } from '../../core/grants.ts';
import type { NodeReportRecord } from '../../core/node-report.ts';
import {
  planTurn,
  planTurnResult,
  type ResultRequest,
  type TurnRequest,
} from '../../core/plans/rollout-turn.ts';
import { planAbort, planStart, type RolloutChange } from '../../core/plans/rollout.ts';
import type { RecordRef } from '../../core/records.ts';
import type { RolloutRecord, TurnSettings } from '../../core/rollout.ts';
import { knowledgeBlockers } from '../../core/rules/health.ts';
import { rolloutProgress, type RolloutProgress } from '../../core/rules/rollout-progress.ts';
import { differenceOf, type Difference } from '../../core/rules/rollout-settings.ts';
import type { Components } from '../components.ts';
import { whileCallerWaits, type Caller } from '../members/maintenance.ts';
import { ownTarget } from './target.ts';

const ROLLOUT: RecordRef = { kind: 'rollout' };

const progress = (
  components: Components,
  cluster: Cluster,
  rollout: RolloutRecord,
  reports: readonly NodeReportRecord[] = [],
): RolloutProgress => rolloutProgress(cluster, rollout, { reports, own: ownTarget(components) });

/** From shared reads, so that those who watch a rollout do not slow it down. */
export async function latestRollout(components: Components): Promise<RolloutProgress | null> {
  const [observation, rollout, reports] = await Promise.all([
    components.observer.recent(),
    components.rollout.get(),
    components.nodeReports.get(),
  ]);
  refuseIfAny(knowledgeBlockers(observation));
  return rollout && progress(components, observation, rollout, reports);
}

export async function startRollout(
  components: Components,
  { grant, force, dryRun }: { grant: Grant; force: boolean; dryRun: boolean },
): Promise<RolloutChange<RolloutProgress> & { differences: Difference[] }> {
  const { executor, randomHex } = components;
  const target = ownTarget(components);
  const request = { id: randomHex(8), actor: actorOf(grant), force, target };
  const { result, observation } = await executor[dryRun ? 'dryRun' : 'record']({
    plan: (seen) => planStart(seen, request),
    grant,
    records: [ROLLOUT],
  });
  const { nodeReports: reports = [] } = observation.evidence;
  return {
    changed: result.changed && !dryRun,
    rollout: progress(components, observation, result.rollout, reports),
    differences: observation.members.map((m) => differenceOf(observation, m, target, reports)),
  };
}

export async function abortRollout(
  components: Components,
  grant: Grant,
): Promise<RolloutChange<RolloutProgress | null>> {
  const { result, observation } = await components.executor.record({
    plan: (seen) => planAbort(seen, actorOf(grant)),
    grant,
    records: [ROLLOUT],
  });
  const { changed, rollout } = result;
  return { changed, rollout: rollout && progress(components, observation, rollout) };
}

export async function takeTurn(
  components: Components,
  asked: Omit<TurnRequest, 'own'>,
  waitTimeout: WaitTimeout,
): Promise<TurnSettings | null> {
  const { grant } = asked;
  const { result } = await components.executor.change({
    plan: (seen) => planTurn(seen, { ...asked, own: ownTarget(components) }),
    grant,
    records: [ROLLOUT, { kind: 'removedKey', id: grant.keyId }],
    isOwnIntent: () => false,
    waitTimeout,
  });
  return result;
}

/** Records nothing once the node has hung up: it may be healthy only because it has undone the settings. */
export async function endTurn(
  { executor }: Components,
  request: ResultRequest,
  caller: Caller,
): Promise<void> {
  const { grant } = request;
  await executor.record({
    plan: whileCallerWaits(caller, (seen) => planTurnResult(seen, request)),
    grant,
    records: [ROLLOUT, { kind: 'removedKey', id: grant.keyId }],
    isOwnIntent: () => false,
    waitTimeout: caller.waitTimeout,
  });
}

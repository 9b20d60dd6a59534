import type { Evidence, EvidenceRequest, Observation } from '../core/observation.ts';
import { decodeSound } from '../store/codec.ts';
import type { EventLog } from '../store/events.ts';
import { NODE_REPORTS } from '../store/keys.ts';
import { Session } from '../store/session.ts';
import { findOtherDamage } from './damage.ts';
import { watch, type BaseDependencies } from './failure-detector.ts';
import { KubernetesFault } from './kubernetes.ts';
import type { NodeDirectory } from './node-directory.ts';
import { inspectTokenStore, type TokenStoreDependencies } from './token-store.ts';
import type { Observer } from './observer.ts';
import { confirmPeerFailures } from './peer-check.ts';

export interface EvidenceDependencies extends BaseDependencies, TokenStoreDependencies {
  observer: Observer;
  events: EventLog;
  /** Null without --kubeconfig. */
  nodes: NodeDirectory | null;
}

async function gather(
  dependencies: EvidenceDependencies,
  observation: Observation,
  request: EvidenceRequest,
): Promise<Evidence> {
  const { events, nodes } = dependencies;
  const { examiner } = dependencies.observer;
  switch (request.kind) {
    case 'watch': {
      const { member, isProof } = request;
      return { watches: { [member.id]: await watch(dependencies, observation, member, isProof) } };
    }
    case 'peers': {
      const confirming = request.members.map(
        async (member) =>
          [member.id, await confirmPeerFailures(dependencies, member, observation.id)] as const,
      );
      return { peers: Object.fromEntries(await Promise.all(confirming)) };
    }
    case 'metrics':
      return { metrics: await examiner.metrics(observation, request.members, request.isDecisive) };
    case 'hashes':
      return { hashes: await examiner.hashes(observation, request.members, request.isDecisive) };
    case 'switches':
      return { switches: await dependencies.observer.switches.read(observation) };
    case 'token-store':
      return { tokenStore: await inspectTokenStore(dependencies, observation) };
    case 'damaged-records':
      return { damagedRecords: await findOtherDamage(dependencies, observation.origin.url) };
    case 'events':
      return { events: await events.soundNewestFirst() };
    case 'node-reports': {
      const session = new Session(dependencies.etcd, observation.origin.url);
      const { entries } = await session.read({ key: NODE_REPORTS, prefix: true });
      return { nodeReports: decodeSound('nodeReport', entries) };
    }
    case 'nodes': {
      const list = await nodes?.fresh();
      return { nodes: !list || list instanceof KubernetesFault ? null : list };
    }
  }
}

/** The observation's evidence, with what a plan has asked for added. It only reads. */
export async function gatherEvidence(
  dependencies: EvidenceDependencies,
  observation: Observation,
  requests: readonly EvidenceRequest[],
): Promise<Evidence> {
  const parts = await Promise.all(
    requests.map((request) => gather(dependencies, observation, request)),
  );
  return parts.reduce(
    (all, part) => ({ ...all, ...part, watches: { ...all.watches, ...part.watches } }),
    observation.evidence,
  );
}

import { isActiveClient } from '../../core/client-record.ts';
import { refuseIfAny } from '../../core/findings.ts';
import type { Handshake, Phase, RotationEvidence } from '../../core/rotation.ts';
import { knowledgeBlockers } from '../../core/rules/health.ts';
import type { Components } from '../components.ts';

/** Tries certificates of the new CAs on the members, and after `retire` those of the old. */
export interface CaProbe {
  /** The last phase that was run. */
  phase: Phase;
  /** Names the server CA that is tried. */
  caId: string;
  /** Opens a new connection. Null if the outcome says nothing, as a timeout does. */
  handshake(port: 'client' | 'peer', url: string, timeoutMs: number): Promise<Handshake | null>;
}

/** Refuses without quorum, as the lists of members and of clients could then lack someone. */
export async function rotationEvidence(
  { clients, observer, policy }: Components,
  probe: CaProbe,
): Promise<RotationEvidence> {
  const cluster = await observer.fresh();
  refuseIfAny(knowledgeBlockers(cluster));
  // A new connection takes several round trips more than a probe.
  const handshake = async (port: 'client' | 'peer', url?: string): Promise<Handshake | null> =>
    url === undefined ? null : probe.handshake(port, url, 2 * policy.probeTimeoutMs);
  const seeing = cluster.members.map(async (member) => {
    const [client, peer] = await Promise.all([
      handshake('client', member.answeredAt ?? member.clientUrls[0]),
      handshake('peer', member.peerUrls[0]),
    ]);
    return { member, client, peer };
  });
  const [members, known] = await Promise.all([Promise.all(seeing), clients.get()]);
  const active = known.filter((client) => isActiveClient(client, cluster.observedAt));
  return { phase: probe.phase, caId: probe.caId, members, clients: active };
}

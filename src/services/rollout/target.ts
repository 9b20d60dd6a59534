import { bundlesOf } from '../../core/certificates.ts';
import type { RolloutTarget } from '../../core/rollout.ts';
import type { Components } from '../components.ts';

/** What this replica would roll out. */
export function ownTarget({ policy, issuer }: Components): RolloutTarget {
  const { server, peer } = issuer.trust();
  return {
    tuning: policy.tuning,
    allowClientsWithoutCerts: policy.allowClientsWithoutCerts,
    bundles: bundlesOf(server.bundle, peer.bundle),
  };
}

import type { PromotionGrant } from '../../core/grants.ts';
import type { NodeReport } from '../../core/node-report.ts';
import { planNodeReport } from '../../core/plans/node-report.ts';
import type { Components } from '../components.ts';

export async function saveNodeReport(
  { executor, nodeReports, syncRecords }: Components,
  grant: PromotionGrant,
  report: NodeReport,
): Promise<void> {
  // Another replica may have stored this node's last report a moment ago.
  nodeReports.forget();
  const stored = await nodeReports.get();
  await executor.record({
    plan: (observation) => planNodeReport(observation, { grant, report, stored }),
    grant,
    records: [{ kind: 'removedKey', id: grant.keyId }],
  });
  nodeReports.forget();
  syncRecords.forget();
}

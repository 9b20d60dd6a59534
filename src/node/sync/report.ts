/** Sends the gate this node's report, unless it has the same one on record. */

import { isDeepStrictEqual } from 'node:util';
import type { NodeReport } from '../../core/node-report.ts';
import { restartPending } from '../../core/rules/node-reports.ts';
import { memberNameOf } from '../node-record.ts';
import { settingsOf } from '../rollout/settings.ts';
import { revocationReport } from './revocation.ts';
import { changedSinceStart, etcdStartedAt } from './running-etcd.ts';
import { briefly, controlsEtcd, type Step, type StepInput } from './step.ts';

/** Each new value is a write to etcd, so nothing here may change while the node is idle. */
function describe({ options, record, desired }: StepInput): NodeReport {
  const startedAt = etcdStartedAt(options.folder);
  // One run by hand says nothing about the service that runs beside it.
  const service = !options.watches && desired.report?.watches ? desired.report : null;
  return {
    watches: service?.watches ?? options.watches,
    controlsEtcd: service?.controlsEtcd ?? controlsEtcd(options),
    awaitingRestart: changedSinceStart(options.folder, startedAt) ?? [],
    settings: settingsOf(record),
    revocation: revocationReport(options.folder, record, startedAt),
  };
}

export const sendReport: Step = async (input) => {
  const { record, connection, desired, task } = input;
  // As the gate will see it, with no field that is undefined.
  const report = JSON.parse(JSON.stringify(describe(input))) as NodeReport;
  if (!isDeepStrictEqual(report, desired.report)) {
    await briefly(task, ({ signal }) =>
      connection.client.reportNode(record.id, report, { signal }),
    );
  }
  return { warnings: restartPending({ id: record.memberId, name: memberNameOf(record) }, report) };
};

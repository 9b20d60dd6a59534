import { IdParams, NoContent, PreferHeader } from '../src/contract/common.ts';
import { ENDED, OBSERVING, WRITING } from '../src/contract/problem-types.ts';
import {
  CertificatesBody,
  DesiredState,
  DesiredStateQuery,
  NodeReportBody,
} from '../src/contract/sync.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';
import { waitTimeoutOf } from '../src/http/prefer-wait.ts';
import { recordReported } from '../src/services/certificates/reported.ts';
import { asOwner } from '../src/services/members/admission.ts';
import { awaitDesiredState } from '../src/services/sync/desired-state.ts';
import { saveNodeReport } from '../src/services/sync/node-report.ts';

export const syncRoutes: Routes = (app, { components, drain }) => {
  app.get(
    '/v1/join/:id/desired-state',
    {
      config: { access: ['promotion'], refusals: [...OBSERVING, ...ENDED] },
      schema: {
        operationId: 'desiredState',
        summary: 'What this node must have installed. It can wait for a change.',
        headers: PreferHeader,
        params: IdParams,
        querystring: DesiredStateQuery,
        response: { 200: DesiredState },
      },
    },
    async (request, reply) =>
      awaitDesiredState(components, {
        grant: await asOwner(components, request.params.id, grantOf(request)),
        knownTag: request.query.known,
        waitTimeout: waitTimeoutOf(request, reply, drain),
      }),
  );

  app.post(
    '/v1/join/:id/report',
    {
      config: { access: ['promotion'], refusals: [...WRITING, ...ENDED] },
      schema: {
        operationId: 'reportNode',
        summary: 'Say how this node stands. A report that is already on record is not written.',
        params: IdParams,
        body: NodeReportBody,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      const owner = await asOwner(components, request.params.id, grantOf(request));
      await saveNodeReport(components, owner, request.body);
      return reply.code(204).send(null);
    },
  );

  app.post(
    '/v1/join/:id/certificates',
    {
      config: { access: ['promotion'], refusals: [...WRITING, ...ENDED] },
      schema: {
        operationId: 'recordCertificates',
        summary: "Put this node's certificates on record, so that they can be revoked.",
        params: IdParams,
        body: CertificatesBody,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      const owner = await asOwner(components, request.params.id, grantOf(request));
      await recordReported(components, owner, request.body.certificates);
      return reply.code(204).send(null);
    },
  );
};

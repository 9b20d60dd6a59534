import { IdParams, PreferHeader } from '../src/contract/common.ts';
import { JoinQuery } from '../src/contract/join.ts';
import { Removal } from '../src/contract/members.ts';
import { CHANGING, ENDED } from '../src/contract/problem-types.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';
import { waitTimeoutOf } from '../src/http/prefer-wait.ts';
import { presentMember } from '../src/http/presenters.ts';
import { asOwner } from '../src/services/members/admission.ts';
import { leave } from '../src/services/members/leave.ts';

export const leaveRoutes: Routes = (app, { components, drain }) => {
  app.post(
    '/v1/join/:id/leave',
    {
      config: {
        access: ['promotion'],
        refusals: [...CHANGING, ...ENDED, 'QUORUM_AT_RISK', 'MEMBER_UNHEALTHY'],
      },
      schema: {
        operationId: 'leave',
        summary: "Remove the node's own member, unless that would cost the quorum.",
        description: 'A voter that has left already gets NODE_REMOVED, and a learner JOIN_GONE.',
        headers: PreferHeader,
        params: IdParams,
        querystring: JoinQuery,
        response: { 200: Removal },
      },
    },
    async (request, reply) => {
      const { removed, quorum, warnings } = await leave(components, {
        grant: await asOwner(components, request.params.id, grantOf(request)),
        dryRun: request.query.dryRun === 'true',
        waitTimeout: waitTimeoutOf(request, reply, drain),
      });
      return { removed: presentMember(removed), quorum, warnings };
    },
  );
};

import { IdParams, PreferHeader } from '../src/contract/common.ts';
import { FoundedRequest, FoundRequest, FoundResult } from '../src/contract/founding.ts';
import { Admission } from '../src/contract/join.ts';
import { CHANGING, ENDED } from '../src/contract/problem-types.ts';
import { Refusal } from '../src/core/findings.ts';
import { needsFoundingToken } from '../src/core/rules/founding.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';
import { waitTimeoutOf } from '../src/http/prefer-wait.ts';
import { presentJoinResult } from '../src/http/presenters.ts';
import { asOwner } from '../src/services/members/admission.ts';
import { grantFounding, recordFounded } from '../src/services/members/founding.ts';

export const foundingRoutes: Routes = (app, { authenticator, components, drain }) => {
  app.post(
    '/v1/found',
    {
      config: {
        access: ['founding'],
        refusals: ['ETCD_UNREACHABLE', 'ALREADY_FOUNDED', 'CLOCK_SKEW'],
      },
      schema: {
        operationId: 'found',
        summary: 'Give a listed founder what it needs to start a new cluster with the others.',
        description:
          "It stores nothing. It needs a founding token, and refuses even an operator's.",
        body: FoundRequest,
        response: { 200: FoundResult },
      },
    },
    async (request) => {
      const grant = grantOf(request);
      if (grant.role !== 'founding') throw new Refusal(needsFoundingToken());
      const { promotionToken: token, ...result } = await grantFounding(components, {
        fields: request.body,
        grant,
        checkRevocation: () => authenticator.checkRevocation(grant, true),
      });
      return { ...result, callback: { url: `/v1/join/${result.id}/founded`, token } };
    },
  );

  app.post(
    '/v1/join/:id/founded',
    {
      config: {
        access: ['promotion'],
        refusals: [...CHANGING, ...ENDED, 'ALREADY_FOUNDED', 'MEMBER_UNSTARTED'],
      },
      schema: {
        operationId: 'founded',
        summary: 'Record a founder whose etcd votes, and give it what a joiner has.',
        description: 'Call it with `callback.token` from POST /v1/found.',
        headers: PreferHeader,
        params: IdParams,
        body: FoundedRequest,
        response: { 200: Admission },
      },
    },
    async (request, reply) => {
      const call = {
        fields: request.body,
        grant: await asOwner(components, request.params.id, grantOf(request)),
        waitTimeout: waitTimeoutOf(request, reply, drain),
      };
      return presentJoinResult(await recordFounded(components, call));
    },
  );
};

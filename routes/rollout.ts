import { IdParams, NoContent, PreferHeader } from '../src/contract/common.ts';
import { CHANGING, ENDED, OBSERVING, WRITING } from '../src/contract/problem-types.ts';
import {
  RolloutAbort,
  RolloutQuery,
  RolloutStart,
  RolloutStatus,
  Turn,
  TurnRequest,
  TurnResult,
} from '../src/contract/rollout.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';
import { callerOf, waitTimeoutOf } from '../src/http/prefer-wait.ts';
import { presentRollout } from '../src/http/presenters.ts';
import { asOwner } from '../src/services/members/admission.ts';
import {
  abortRollout,
  endTurn,
  latestRollout,
  startRollout,
  takeTurn,
} from '../src/services/rollout/rollout.ts';

const URL = '/v1/rollout';

export const rolloutRoutes: Routes = (app, { components, drain }) => {
  app.get(
    URL,
    {
      config: { access: ['viewer'], refusals: OBSERVING },
      schema: {
        operationId: 'rollout',
        summary: 'The latest rollout, and how far it has come.',
        response: { 200: RolloutStatus },
      },
    },
    async () => {
      const rollout = await latestRollout(components);
      return { rollout: rollout && presentRollout(rollout) };
    },
  );

  app.post(
    URL,
    {
      config: {
        access: ['operator'],
        refusals: [...WRITING, 'ROLLOUT_UNSAFE', 'ROLLOUT_IN_PROGRESS', 'QUORUM_AT_RISK'],
      },
      schema: {
        operationId: 'startRollout',
        summary: "Have every member restart in turn, with this replica's settings and CAs.",
        querystring: RolloutQuery,
        response: { 200: RolloutStart },
      },
    },
    async (request) => {
      const started = await startRollout(components, {
        grant: grantOf(request),
        force: request.query.force === 'true',
        dryRun: request.query.dryRun === 'true',
      });
      return { ...started, rollout: presentRollout(started.rollout) };
    },
  );

  app.delete(
    URL,
    {
      config: { access: ['operator'], refusals: WRITING },
      schema: {
        operationId: 'abortRollout',
        summary: 'Give up a running or halted rollout. A member that is in its turn finishes it.',
        response: { 200: RolloutAbort },
      },
    },
    async (request) => {
      const { changed, rollout } = await abortRollout(components, grantOf(request));
      return { changed, rollout: rollout && presentRollout(rollout) };
    },
  );

  app.post(
    '/v1/join/:id/turn',
    {
      config: {
        access: ['promotion'],
        refusals: [
          ...CHANGING,
          ...ENDED,
          'ROLLOUT_IN_PROGRESS',
          'MAINTENANCE_IN_PROGRESS',
          'QUORUM_AT_RISK',
          'MEMBER_UNSTARTED',
          'MEMBER_UNHEALTHY',
        ],
      },
      schema: {
        operationId: 'takeTurn',
        summary:
          "Take the maintenance lock for this node's turn in a rollout, and get its settings.",
        headers: PreferHeader,
        params: IdParams,
        body: TurnRequest,
        response: { 200: Turn },
      },
    },
    async (request, reply) => {
      const grant = await asOwner(components, request.params.id, grantOf(request));
      const waitTimeout = waitTimeoutOf(request, reply, drain);
      return { settings: await takeTurn(components, { ...request.body, grant }, waitTimeout) };
    },
  );

  app.post(
    '/v1/join/:id/turn/result',
    {
      config: { access: ['promotion'], refusals: [...WRITING, ...ENDED, 'MEMBER_UNHEALTHY'] },
      schema: {
        operationId: 'endTurn',
        summary: "End this node's turn once its member is healthy, or halt the rollout.",
        headers: PreferHeader,
        params: IdParams,
        body: TurnResult,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      const grant = await asOwner(components, request.params.id, grantOf(request));
      await endTurn(components, { ...request.body, grant }, callerOf(request, reply, drain));
      return reply.code(204).send(null);
    },
  );
};

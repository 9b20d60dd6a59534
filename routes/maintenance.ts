import { PreferHeader } from '../src/contract/common.ts';
import {
  MaintenanceEndQuery,
  MaintenanceParams,
  MaintenanceRequest,
  MaintenanceResult,
} from '../src/contract/maintenance.ts';
import { CHANGING, ENDED, WRITING } from '../src/contract/problem-types.ts';
import { DEFAULT_MAINTENANCE_MS, SECOND_MS } from '../src/core/limits.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';
import { callerOf } from '../src/http/prefer-wait.ts';
import { presentMember } from '../src/http/presenters.ts';
import { beginMaintenance, endMaintenance } from '../src/services/members/maintenance.ts';

const URL = '/v1/members/:id/maintenance';
const access = ['maintenance', 'promotion'] as const;
const REFUSALS = [...ENDED, 'MAINTENANCE_IN_PROGRESS', 'MEMBER_UNHEALTHY'] as const;

export const maintenanceRoutes: Routes = (app, { components, drain }) => {
  app.put(
    URL,
    {
      config: {
        access,
        refusals: [...CHANGING, ...REFUSALS, 'QUORUM_AT_RISK', 'MEMBER_UNSTARTED'],
      },
      schema: {
        operationId: 'beginMaintenance',
        summary: 'Take the maintenance lock, once the cluster can do without this member.',
        headers: PreferHeader,
        params: MaintenanceParams,
        body: MaintenanceRequest,
        response: { 200: MaintenanceResult },
      },
    },
    async (request, reply) => {
      const { forSeconds, force = false, owner, bootId } = request.body;
      const forMs = forSeconds === undefined ? DEFAULT_MAINTENANCE_MS : forSeconds * SECOND_MS;
      const { changed, member } = await beginMaintenance(
        components,
        { memberId: request.params.id, grant: grantOf(request), forMs, force, owner, bootId },
        callerOf(request, reply, drain),
      );
      return { changed, member: presentMember(member) };
    },
  );

  app.delete(
    URL,
    {
      config: { access, refusals: [...WRITING, ...REFUSALS] },
      schema: {
        operationId: 'endMaintenance',
        summary: 'Release the maintenance lock, once the member is healthy and has caught up.',
        headers: PreferHeader,
        params: MaintenanceParams,
        querystring: MaintenanceEndQuery,
        response: { 200: MaintenanceResult },
      },
    },
    async (request, reply) => {
      const { force, owner, bootId, uptimeSeconds = Infinity } = request.query;
      const startedAt = components.clock.now() - Number(uptimeSeconds) * SECOND_MS;
      const { changed, member } = await endMaintenance(
        components,
        {
          memberId: request.params.id,
          grant: grantOf(request),
          force: force === 'true',
          owner,
          boot: bootId === undefined ? undefined : { id: bootId, startedAt },
        },
        callerOf(request, reply, drain),
      );
      return { changed, member: presentMember(member) };
    },
  );
};

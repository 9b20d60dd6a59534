import {
  ClientList,
  ClientParams,
  ClientRenewRequest,
  ClientRequest,
  ClientRevocation,
  ClientStatus,
  IssuedClient,
  type ClientInfo,
} from '../src/contract/clients.ts';
import { NoContent } from '../src/contract/common.ts';
import { JoinQuery } from '../src/contract/join.ts';
import { OBSERVING, WRITING } from '../src/contract/problem-types.ts';
import type { ClientRecord } from '../src/core/client-record.ts';
import { isoTime } from '../src/core/durations.ts';
import { SECOND_MS } from '../src/core/limits.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';
import {
  clientStatus,
  issueClient,
  orderCertificate,
  revokeClient,
} from '../src/services/certificates/clients.ts';

export const clientRoutes: Routes = (app, { components }) => {
  function present(record: ClientRecord): ClientInfo {
    const { name, keyId, serial, caIds, createdBy, revokedAt, expiresAt } = record;
    const unrevoked = expiresAt > components.clock.now() ? 'active' : 'expired';
    return {
      ...{ name, keyId, serial, caIds, createdBy },
      state: revokedAt === null ? unrevoked : 'revoked',
      issuedAt: isoTime(record.issuedAt),
      expiresAt: isoTime(expiresAt),
      ttlSeconds: record.ttlMs / SECOND_MS,
      createdAt: isoTime(record.createdAt),
      revokedAt: revokedAt === null ? null : isoTime(revokedAt),
    };
  }

  app.post(
    '/v1/clients',
    {
      config: { access: ['operator'], refusals: [...WRITING, 'NAME_CONFLICT'] },
      schema: {
        operationId: 'issueClient',
        summary: 'Give an application a certificate for etcd, under its own name.',
        description: 'The same name and key get another certificate. A dry run answers 204.',
        querystring: JoinQuery,
        body: ClientRequest,
        response: { 201: IssuedClient, 204: NoContent },
      },
    },
    async (request, reply) => {
      const fields = { ...request.body, isRenewal: false };
      if (request.query.dryRun === 'true') {
        await orderCertificate(components, fields, grantOf(request));
        return reply.code(204).send(null);
      }
      const { record, ...rest } = await issueClient(components, fields, grantOf(request));
      return reply.code(201).send({ ...present(record), ...rest });
    },
  );

  app.get(
    '/v1/clients',
    {
      config: { access: ['viewer'], refusals: ['ETCD_UNREACHABLE'] },
      schema: {
        operationId: 'clients',
        summary: 'The clients, by name.',
        response: { 200: ClientList },
      },
    },
    async () => ({ clients: (await components.clients.get()).map(present) }),
  );

  app.get(
    '/v1/clients/:name',
    {
      config: { access: ['client', 'viewer'], refusals: [...OBSERVING, 'NOT_FOUND'] },
      schema: {
        operationId: 'client',
        summary: "One client, with today's CAs and the voters' URLs.",
        params: ClientParams,
        response: { 200: ClientStatus },
      },
    },
    async (request) => {
      const { name } = request.params;
      const { record, ...rest } = await clientStatus(components, name, grantOf(request));
      return { ...present(record), ...rest };
    },
  );

  app.post(
    '/v1/clients/:name/renew',
    {
      config: { access: ['client'], refusals: [...WRITING, 'NOT_FOUND'] },
      schema: {
        operationId: 'renewClient',
        summary: "A new certificate for the client's own key.",
        params: ClientParams,
        body: ClientRenewRequest,
        response: { 200: IssuedClient },
      },
    },
    async (request) => {
      const fields = { ...request.body, name: request.params.name, isRenewal: true };
      const { record, ...rest } = await issueClient(components, fields, grantOf(request));
      return { ...present(record), ...rest };
    },
  );

  app.delete(
    '/v1/clients/:name',
    {
      config: { access: ['operator'], refusals: [...WRITING, 'NOT_FOUND'] },
      schema: {
        operationId: 'revokeClient',
        summary: "Put all of a client's certificates on the revocation list, and end its renewals.",
        params: ClientParams,
        response: { 200: ClientRevocation },
      },
    },
    async (request) => {
      const { name } = request.params;
      const { record, ...rest } = await revokeClient(components, name, grantOf(request));
      return { ...present(record), ...rest };
    },
  );
};

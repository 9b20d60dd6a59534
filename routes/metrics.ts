import { textAnswer } from '../src/contract/common.ts';
import { grantOf } from '../src/http/auth.ts';
import type { Routes } from '../src/http/gate.ts';

export const metricsRoutes: Routes = (app, { metrics }) => {
  app.get(
    '/metrics',
    {
      config: { access: ['viewer'], answersInOutage: true },
      schema: {
        operationId: 'metrics',
        summary: 'The cluster and this replica, for Prometheus. Answers while etcd is down.',
        response: { 200: textAnswer('text/plain', "Prometheus's text format.") },
      },
    },
    async (request, reply) => {
      const text = await metrics.render(grantOf(request));
      return reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
    },
  );
};

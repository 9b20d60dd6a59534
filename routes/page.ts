import { textAnswer } from '../src/contract/common.ts';
import type { Routes } from '../src/http/gate.ts';

export const pageRoutes: Routes = (app) => {
  app.get(
    '/ui',
    {
      config: { access: 'anyone' },
      schema: {
        operationId: 'ui',
        summary: 'A read-only page that shows the cluster. It asks for a viewer token.',
        response: { 200: textAnswer('text/html', 'The page.') },
      },
    },
    async (_request, reply) => {
      const { html, contentSecurityPolicy } = await import('#page');
      return reply
        .header('content-security-policy', contentSecurityPolicy)
        .header('x-content-type-options', 'nosniff')
        .header('referrer-policy', 'no-referrer')
        .type('text/html; charset=utf-8')
        .send(html);
    },
  );
};

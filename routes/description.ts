import Type from 'typebox';
import type { Routes } from '../src/http/gate.ts';

export const descriptionRoutes: Routes = (app) => {
  app.get(
    '/openapi.json',
    {
      config: { access: 'anyone' },
      schema: {
        operationId: 'openapi',
        summary: 'This description.',
        response: { 200: Type.Object({ openapi: Type.String() }) },
      },
    },
    async () => (await import('../openapi/openapi.json', { with: { type: 'json' } })).default,
  );
};

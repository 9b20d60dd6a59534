import type { Transport } from '../client/transport.ts';
import { hostAndPort } from '../core/addresses.ts';
import type { App } from '../http/gate.ts';
import { createLogger } from '../http/log.ts';
import {
  presentFoundingToken,
  presentJoinResult,
  presentMinted,
  presentPromotion,
} from '../http/presenters.ts';
import type { LocalGate } from '../node/local-gate.ts';
import { acceptsConnections } from '../node/ports.ts';
import { probeForLife } from '../observe/signs-of-life.ts';
import { renewOffline } from '../services/certificates/renew.ts';
import { prepareFounder, recordFounder } from '../services/members/found.ts';
import { newFoundingGrant } from '../services/members/founding.ts';
import { recordRecovery } from '../services/recovery/record.ts';
import { localOperator } from './local-operator.ts';
import { openGate } from './open.ts';

async function answers(url: string, timeoutMs: number): Promise<boolean> {
  const at = hostAndPort(url);
  return at !== null && acceptsConnections(at, timeoutMs);
}

const inProcess = (app: App): Transport => ({
  async send({ method, path, headers, body, signal }) {
    signal?.throwIfAborted();
    const reply = await app.inject({ method, url: path, headers, body });
    const replyHeaders = reply.headers as Record<string, string>;
    return { status: reply.statusCode, headers: replyHeaders, body: reply.body };
  },
  close: () => app.close(),
});

/** The gate inside a command. */
export async function openLocalGate(dir: string): Promise<LocalGate> {
  const logger = createLogger('error', process.stderr);
  const options = { dir, env: process.env, logger };
  const { app, components, codec, folder, tokens } = await openGate(options, { listens: false });
  const { policy } = components;
  const operator = localOperator();

  return {
    kind: policy.kind,
    endpoints: policy.endpoints,
    caIds: [folder.caId ?? '', ...(folder.rotation?.formerCaIds ?? [])],
    transport: inProcess(app),
    operatorToken: () => codec.sign(operator),

    async answeringEndpoints() {
      const answered = await Promise.all(
        policy.endpoints.map((url) => answers(url, policy.probeTimeoutMs)),
      );
      return policy.endpoints.filter((_, index) => answered[index]);
    },

    probeForLife: (known) => probeForLife(components, known),
    recordFounder: async (request) =>
      presentJoinResult(await recordFounder(components, request, operator)),
    recordRecovery: async (request, former = []) =>
      presentJoinResult(await recordRecovery(components, request, former, operator)),
    createToken: (request, { pin }) => presentMinted(tokens.mintOffline(request, pin)),
    createFoundingToken(request, { pin }) {
      const grant = newFoundingGrant(components, request);
      return presentFoundingToken(grant, tokens.textOf(grant, pin), components.clock.now());
    },
    prepareFounder: (request) => prepareFounder(components, request),

    async reissue(request) {
      const limits = codec.limitsOf(request.promotionToken ?? '');
      const { credentials, promotionToken } = await renewOffline(components, request, limits);
      return { credentials, promotion: presentPromotion(request.admissionId, promotionToken) };
    },
  };
}

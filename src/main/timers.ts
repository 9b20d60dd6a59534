/** What a replica that listens does by the clock. Correctness depends on neither. */

import type { FastifyBaseLogger } from 'fastify';
import type { Server } from 'node:tls';
import type { TlsIdentity } from '../adapters/pki/identity.ts';
import { systemClock } from '../adapters/system.ts';
import { Refusal } from '../core/findings.ts';
import { MINUTE_MS } from '../core/limits.ts';
import type { Drain } from '../http/drain.ts';
import type { App } from '../http/gate.ts';
import type { Membership } from '../membership/membership.ts';

/** Resolves once the replica drains and no pass is under way. */
export async function keepReconciling(
  membership: Membership,
  intervalMs: number,
  drain: Drain,
  log: FastifyBaseLogger,
): Promise<void> {
  let lastCode: string | null = null;
  while (intervalMs > 0 && !drain.hasBegun) {
    try {
      await membership.reconcile(null);
      if (lastCode !== null) log.info('maintenance goes on');
      lastCode = null;
    } catch (error) {
      if (!(error instanceof Refusal)) log.error({ err: error }, 'maintenance failed');
      // An outage is said once, not at every pass.
      else if (error.code !== lastCode) {
        lastCode = error.code;
        log.warn({ code: error.code, findings: error.findings }, 'maintenance is held up');
      }
    }
    await systemClock.sleep(intervalMs, drain.signal);
  }
}

/** New handshakes get the serving certificate as it is renewed. Open connections stay. */
export async function keepCertificateFresh(
  app: App,
  serving: TlsIdentity,
  lifetimeMs: number,
  drain: Drain,
): Promise<void> {
  let current = null;
  while (!drain.hasBegun) {
    try {
      const latest = await serving();
      const { cert, key } = latest;
      if (latest !== current)
        (app.server as unknown as Server).setSecureContext({ cert, key, ca: [] });
      current = latest;
    } catch (error) {
      app.log.error({ err: error }, "the gate's certificate could not be renewed");
    }
    await systemClock.sleep(Math.min(MINUTE_MS, lifetimeMs / 20), drain.signal);
  }
}

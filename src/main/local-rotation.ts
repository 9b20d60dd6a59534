import { tryCa } from '../adapters/etcd/ca-probe.ts';
import { createIdentities } from '../adapters/pki/identity.ts';
import type { GateFolder } from '../config/folder/load.ts';
import { authoritiesAt } from '../config/folder/rotate.ts';
import type { Settings } from '../config/settings.ts';
import { caIdOf } from '../core/certificates.ts';
import { UsageError } from '../core/input.ts';
import type { RotationEvidence } from '../core/rotation.ts';
import { createLogger } from '../http/log.ts';
import { rotationEvidence, type CaProbe } from '../services/certificates/rotation.ts';
import { openGate } from './open.ts';

function caProbeOf(
  dir: string,
  { rotation, authorities }: GateFolder,
  settings: Settings,
): CaProbe {
  if (!rotation) throw new UsageError('No rotation has begun.');
  const tried = rotation.phase === 'sign' ? authorities : authoritiesAt(dir, rotation.other);
  const identities = createIdentities(() => tried, settings, settings.policy.peerCommonName);
  return {
    phase: rotation.phase,
    caId: caIdOf(tried.server.pem) ?? '',
    async handshake(port, url, timeoutMs) {
      const which = port === 'peer' ? 'peer' : 'server';
      const identity = await (port === 'peer' ? identities.peerProbe() : identities.etcdClient());
      const material = { ...identity, ca: authorities[which].pem };
      return tryCa(url, material, tried[which].certificate, timeoutMs);
    },
  };
}

/** Asks the cluster, with no running gate, how far it has got with the folder's last phase. */
export async function checkRotation(dir: string): Promise<RotationEvidence> {
  const options = { dir, env: process.env, logger: createLogger('error', process.stderr) };
  const { app, components, folder, settings } = await openGate(options, { listens: false });
  try {
    return await rotationEvidence(components, caProbeOf(dir, folder, settings));
  } finally {
    await app.close();
  }
}

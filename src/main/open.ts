import type { FastifyBaseLogger } from 'fastify';
import { ROUTES } from '../../routes/index.ts';
import { createEtcd } from '../adapters/etcd/index.ts';
import { registerTokenCodec, type JwtCodec } from '../adapters/jwt.ts';
import type { Supervisors } from '../adapters/k3s/supervisors.ts';
import { createIdentities } from '../adapters/pki/identity.ts';
import { createIssuer } from '../adapters/pki/issuer.ts';
import { randomHex, systemClock } from '../adapters/system.ts';
import { loadFolder, type GateFolder } from '../config/folder/load.ts';
import { resolveSettings, type Settings, type SettingsInput } from '../config/settings.ts';
import { UsageError } from '../core/input.ts';
import { createServer, mountRoutes } from '../http/app.ts';
import { Drain } from '../http/drain.ts';
import type { App } from '../http/gate.ts';
import { createLogger } from '../http/log.ts';
import { Metrics } from '../http/metrics.ts';
import type { Kubernetes } from '../observe/kubernetes.ts';
import { Snapshots } from '../services/snapshots/snapshots.ts';
import { createServices, type Services } from './services.ts';
import { keepCertificateFresh, keepReconciling } from './timers.ts';

export interface GateOptions {
  /** The gate's folder, as `joingate init` made it. It is only read. */
  dir?: string;
  /** In place of `dir`: the folder's files by name, such as from a secret store. */
  files?: Readonly<Record<string, string>>;
  /** The keys of joingate.yaml. They beat `env`, which beats that file. */
  settings?: SettingsInput;
  /** Where to look for `JOINGATE_*` and `PORT`. None by default. */
  env?: Readonly<Record<string, string | undefined>>;
  /** A pino logger. By default, JSON lines go to stdout. */
  logger?: FastifyBaseLogger;
}

export interface OpenGate extends Services {
  app: App;
  drain: Drain;
  codec: JwtCodec;
  folder: GateFolder;
  settings: Settings;
}

/** Only a server is stopped by a wrong kubeconfig. `doctor --dir` goes on, and reports it. */
async function kubernetesFor(
  { kubeconfig }: Settings,
  listens: boolean,
): Promise<Kubernetes | null> {
  if (kubeconfig === null) return null;
  const { connectKubernetes, readAccess } = await import('../adapters/kubernetes/index.ts');
  if (listens) readAccess(kubeconfig);
  return connectKubernetes(() => readAccess(kubeconfig));
}

async function supervisorsFor({ supervisors }: Settings, ca: string): Promise<Supervisors | null> {
  if (supervisors.length === 0) return null;
  const { Supervisors } = await import('../adapters/k3s/supervisors.ts');
  return new Supervisors(supervisors, ca);
}

/**
 * Wires one replica from a folder and settings. Anything wrong with either is a UsageError. It
 * connects to etcd at its first request, and has timers only once it listens.
 */
export async function openGate(
  options: GateOptions,
  { listens, streams = true }: { listens: boolean; streams?: boolean },
): Promise<OpenGate> {
  const source = options.dir ?? options.files;
  if (source === undefined || source === '' || (options.dir !== undefined && options.files)) {
    throw new UsageError("Give the gate's folder as either dir or files.");
  }
  const folder = loadFolder(source, (message) => log.error(message));
  const settings = resolveSettings(folder, options.settings, options.env);
  const log = options.logger ?? createLogger(settings.logLevel);

  const { peerCommonName } = settings.policy;
  const { etcdClient, peerProbe, serving } = createIdentities(
    () => folder.authorities,
    settings,
    peerCommonName,
  );
  const kubernetes = await kubernetesFor(settings, listens);
  const supervisors = await supervisorsFor(settings, folder.cacerts);
  // Issue the certificates now, or the first probes would seem slow.
  const [tls] = await Promise.all([
    listens && !settings.plainHttp ? serving() : null,
    etcdClient(),
    peerProbe(),
  ]);
  const app = createServer({
    log,
    tls: tls && { cert: tls.cert, key: tls.key, ca: [] },
    trustProxy: settings.trustProxy,
  });

  const etcd = createEtcd({ client: etcdClient, peerProbe });
  const issuer = createIssuer(() => folder.authorities, settings.certLifetimeMs, peerCommonName);
  const codec = await registerTokenCodec(app, folder.secrets);
  const services = createServices(settings.policy, {
    etcd,
    clock: systemClock,
    randomHex,
    log,
    issuer,
    codec,
    clusterTokens: folder.clusterTokens,
    pin: settings.plainHttp ? null : folder.pin,
    kubernetes,
  });

  const drain = new Drain();
  const metrics = new Metrics(services.components, services.tokens);
  const snapshots = streams ? new Snapshots(services.components, etcd) : null;
  await mountRoutes(
    app,
    { ...services, metrics, drain, supervisors, snapshots, cacerts: folder.cacerts },
    ROUTES,
  );

  let reconciling: Promise<void> | undefined;
  let revoking: Promise<void> | undefined;
  app.addHook('onListen', (done) => {
    // etcd may be down now. Each use of the token does this too.
    revoking = services.tokens.keepServerTokenRevoked().catch(() => undefined);
    reconciling = keepReconciling(services.components, settings.reconcileIntervalMs, drain, log);
    if (tls) void keepCertificateFresh(app, serving, settings.certLifetimeMs, drain);
    done();
  });
  app.addHook('onClose', async () => {
    // First, so that a reconcile pass does not wait for an unreachable apiserver.
    await Promise.all([kubernetes?.close(), supervisors?.close()]);
    await Promise.all([reconciling, revoking]);
    etcd.close();
  });
  return { ...services, app, drain, codec, folder, settings };
}

import { networkInterfaces } from 'node:os';
import { resolve } from 'node:path';
import { canonicalIp } from '../core/addresses.ts';
import { parseTuning, type EtcdConfig } from '../core/etcd-config.ts';
import { parseSetting, quoted, UsageError } from '../core/input.ts';
import { DAY_MS, DEATH_PROOF_MS, SECOND_MS } from '../core/limits.ts';
import { isRancher, type ClusterKind } from '../core/names.ts';
import { DEFAULT_POLICY, type Policy } from '../core/policy.ts';
import { isMap } from '../files/read.ts';
import type { GateFolder } from './folder/load.ts';
import {
  flagOf,
  SETTING_KEYS,
  SETTINGS,
  variableOf,
  type LogLevel,
  type SettingKey,
} from './setting-table.ts';
import { port } from './setting-values.ts';

const DEFAULT_PORT = 9345;
const RANCHER_TIMINGS = { 'heartbeat-interval': 500, 'election-timeout': 5000 };

/** The keys of joingate.yaml, with values as that file would have them. */
export type SettingsInput = Partial<
  Record<SettingKey, string | number | boolean | readonly string[] | undefined>
> & { etcdConfig?: EtcdConfig };

export interface Settings {
  policy: Policy;
  listen: { host: string; port: number };
  tlsSans: string[];
  plainHttp: boolean;
  trustProxy: string[];
  reconcileIntervalMs: number;
  certLifetimeMs: number;
  etcdUser: string;
  /** A path, or `in-cluster`. */
  kubeconfig: string | null;
  supervisors: string[];
  logLevel: LogLevel;
}

type Environment = Readonly<Record<string, string | undefined>>;
type Values = { [Key in SettingKey]?: ReturnType<(typeof SETTINGS)[Key]['read']> } & {
  etcdConfig?: EtcdConfig;
};

/** Two spellings that differ only in case, separators or a plural are meant for one setting. */
const gist = (name: string): string => name.toLowerCase().replace(/[^a-z]|s$/g, '');

function readTuning(value: unknown, kind: ClusterKind): EtcdConfig {
  return parseTuning(isMap(value) && isRancher(kind) ? { ...RANCHER_TIMINGS, ...value } : value);
}

/** Checks even a value that is overridden, as it would fail once the override is removed. */
function readValues(raw: object, kind: ClusterKind, nameOf: (key: string) => string): Values {
  const known = [...SETTING_KEYS, 'etcdConfig'];
  const values: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(raw)) {
    if (!known.includes(key)) {
      const meant = known.find((candidate) => gist(candidate) === gist(key));
      const fix = meant ? `Write it as ${meant}.` : `The settings are ${known.join(', ')}.`;
      throw new UsageError(`${nameOf(quoted(key))} is not a setting. ${fix}`);
    }
    if (value === undefined || value === null) continue;
    values[key] = parseSetting(nameOf(key), () =>
      key === 'etcdConfig' ? readTuning(value, kind) : SETTINGS[key as SettingKey].read(value),
    );
  }
  return values;
}

/**
 * Only a misspelled setting is refused. Other commands have variables too, and Kubernetes sets
 * JOINGATE_PORT and more for a Service of that name.
 */
function variablesIn(env: Environment): Record<string, string> {
  const raw: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (!name.startsWith('JOINGATE_') || !value?.trim()) continue;
    const key = SETTING_KEYS.find((candidate) => gist(variableOf(candidate)) === gist(name));
    if (key === undefined) continue;
    if (variableOf(key) !== name) {
      throw new UsageError(`${quoted(name)} is not a setting. Write it as ${variableOf(key)}.`);
    }
    raw[key] = value;
  }
  return raw;
}

function givenName(key: string): string {
  if (!Object.hasOwn(SETTINGS, key)) return key;
  return flagOf(key) === `--${key}` ? flagOf(key) : `${flagOf(key)} (${key})`;
}

function refuseMismatches(values: Values, kind: ClusterKind): void {
  if (!values.endpoints?.length) {
    throw new UsageError(
      '--endpoints is not set. Give the client URL of a member, such as https://10.0.0.11:2379.',
    );
  }
  if (values.removeOrphans && values.kubeconfig === undefined) {
    throw new UsageError('--remove-orphans needs --kubeconfig, to see which Nodes are gone.');
  }
  if (values.supervisor?.length && !isRancher(kind)) {
    throw new UsageError(
      '--supervisor needs a folder made from a k3s or rke2 data folder, with init --adopt.',
    );
  }
}

function listenOn({ listen }: Values, env: Environment): Settings['listen'] {
  const hasIpv6 = (): boolean =>
    Object.values(networkInterfaces()).some((list) => list?.some((at) => at.family === 'IPv6'));
  return {
    host: listen?.host ?? (hasIpv6() ? '::' : '0.0.0.0'),
    port: listen?.port ?? (env.PORT ? parseSetting('PORT', () => port(env.PORT)) : DEFAULT_PORT),
  };
}

/** `given` (flags, or a library caller's keys) beats `env`, which beats joingate.yaml. */
export function resolveSettings(
  folder: Pick<GateFolder, 'kind' | 'dir' | 'settingsFile' | 'caId' | 'rotation'>,
  given: SettingsInput = {},
  env: Environment = {},
): Settings {
  const { kind, dir, settingsFile } = folder;
  const filed = readValues(settingsFile.values, kind, (key) => `${key} in ${settingsFile.name}`);
  if (dir !== null && filed.kubeconfig && filed.kubeconfig !== 'in-cluster') {
    filed.kubeconfig = resolve(dir, filed.kubeconfig);
  }
  const values = {
    ...filed,
    ...readValues(variablesIn(env), kind, variableOf),
    ...readValues(given, kind, givenName),
  };
  refuseMismatches(values, kind);

  const listen = listenOn(values, env);
  // An address such as 127.0.0.2 can be listened on without being on an interface.
  const isOneAddress = canonicalIp(listen.host) !== null && !/^[0.:]+$/.test(listen.host);
  const etcdUser = values.etcdUser ?? DEFAULT_POLICY.etcdUser;
  const deadFor = (durationMs: number): number => Math.max(durationMs, DEATH_PROOF_MS);
  return {
    policy: {
      kind,
      endpoints: values.endpoints ?? [],
      allowedCidrs: values.allowedCidr ?? DEFAULT_POLICY.allowedCidrs,
      maxVoters: values.maxVoters ?? DEFAULT_POLICY.maxVoters,
      probeTimeoutMs: values.probeTimeout ?? DEFAULT_POLICY.probeTimeoutMs,
      admissionTtlMs: values.admissionTtl ?? DEFAULT_POLICY.admissionTtlMs,
      replaceAfterMs: deadFor(values.replaceAfter ?? DEFAULT_POLICY.replaceAfterMs),
      allowPlainMembers: values.allowPlainMembers ?? DEFAULT_POLICY.allowPlainMembers,
      removeOrphans: values.removeOrphans ?? DEFAULT_POLICY.removeOrphans,
      orphanGraceMs: deadFor(values.orphanGrace ?? DEFAULT_POLICY.orphanGraceMs),
      peerCommonName: values.peerCommonName ?? DEFAULT_POLICY.peerCommonName,
      allowClientsWithoutCerts:
        values.allowClientsWithoutCerts ?? DEFAULT_POLICY.allowClientsWithoutCerts,
      etcdUser,
      get rotationPhase() {
        return folder.rotation?.phase ?? null;
      },
      get caId() {
        return folder.caId;
      },
      tuning: values.etcdConfig ?? readTuning({}, kind),
    },
    listen,
    tlsSans: [...(values.tlsSan ?? []), ...(isOneAddress ? [listen.host] : [])],
    plainHttp: values.plainHttp ?? false,
    trustProxy: values.trustProxy ?? [],
    reconcileIntervalMs: values.reconcileInterval ?? 5 * SECOND_MS,
    certLifetimeMs: values.certLifetime ?? 365 * DAY_MS,
    etcdUser,
    kubeconfig: values.kubeconfig ?? null,
    supervisors: values.supervisor ?? [],
    logLevel: values.logLevel ?? 'info',
  };
}

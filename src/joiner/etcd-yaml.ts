import { join } from 'node:path';
import { httpsUrl } from '../core/addresses.ts';
import { IDENTITY_KEYS, parseTuning, type EtcdConfig } from '../core/etcd-config.ts';
import { InvalidValue } from '../core/input.ts';
import { Failure } from './failure.ts';
import type { NodeRecord } from './node-record.ts';

/** A gate says who the member is and how it is tuned. It cannot move its paths, listeners or TLS. */
export function checkGateConfig(config: EtcdConfig): void {
  const tuning = Object.entries(config).filter(([key]) => !IDENTITY_KEYS.includes(key));
  try {
    parseTuning(Object.fromEntries(tuning));
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new Failure('local', `The gate's etcdConfig ${error.problem}.`, {
      remedy: `${error.remedy} If the gate is newer than this command, upgrade the command.`,
    });
  }
}

/** JSON's scalars are YAML's too, and quoting keeps `no` or `1e3` a string. */
const line = (key: string, value: unknown): string => `${key}: ${JSON.stringify(value)}`;

const variableKeys = ({ etcdConfig, node }: NodeRecord): EtcdConfig => ({
  ...etcdConfig,
  'listen-peer-urls': httpsUrl(node.listenAddress, node.peerPort),
  'listen-client-urls': httpsUrl(node.listenAddress, node.clientPort),
});

export function renderEtcdYaml(dir: string, record: NodeRecord): string {
  const security = (section: string, leaf: string): string[] => [
    `${section}-transport-security:`,
    `  ${line('cert-file', join(dir, 'tls', `${leaf}.crt`))}`,
    `  ${line('key-file', join(dir, 'tls', 'node.key'))}`,
    `  ${line('trusted-ca-file', join(dir, 'tls', `${leaf}-ca.crt`))}`,
    `  ${line('client-cert-auth', true)}`,
  ];
  return [
    '# Written by joingate. It changes a line only when its value changes, so your edits stay.',
    ...Object.entries(variableKeys(record)).map(([key, value]) => line(key, value)),
    line('data-dir', join(dir, 'data')),
    // Both are the default from etcd 3.5 on.
    line('logger', 'zap'),
    line('pre-vote', true),
    ...security('client', 'server'),
    ...security('peer', 'peer'),
    '',
  ].join('\n');
}

/** Changes the keys that differ between two records, and leaves every other line as it is. */
export function updateEtcdYaml(text: string, before: NodeRecord, after: NodeRecord): string {
  const [old, wanted] = [variableKeys(before), variableKeys(after)];
  const lines = text.trimEnd().split('\n');
  for (const key of Object.keys({ ...old, ...wanted })) {
    if (old[key] === wanted[key]) continue;
    const index = lines.findIndex((existing) => existing.startsWith(`${key}:`));
    const replacement = key in wanted ? [line(key, wanted[key])] : [];
    lines.splice(index === -1 ? lines.length : index, 1, ...replacement);
  }
  return `${lines.join('\n')}\n`;
}

import { canonicalIp, parseAddress } from './addresses.ts';
import { InvalidValue, quoted } from './input.ts';

const LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/i;
const MAX_NAME_LENGTH = 253;
const SUFFIX = /-[0-9a-f]{8}$/;

/** The tool that created the cluster. Member names, timings and remedies depend on it. */
export const CLUSTER_KINDS = ['joingate', 'k3s', 'rke2', 'kubeadm', 'cfssl', 'standalone'] as const;
export type ClusterKind = (typeof CLUSTER_KINDS)[number];

export const isRancher = (kind: ClusterKind): kind is 'k3s' | 'rke2' =>
  kind === 'k3s' || kind === 'rke2';

/** No distribution manages its members, and Kubernetes has no Nodes for them. */
export const isHandBuilt = (kind: ClusterKind): boolean =>
  kind === 'cfssl' || kind === 'standalone';

const usesBareNames = (kind: ClusterKind): boolean => kind === 'kubeadm' || isHandBuilt(kind);

/** A DNS name, lower-cased. Nothing else may reach `initial-cluster`, where `=` and `,` are syntax. */
export function parseNodeName(text: string): string {
  if (text === '') {
    throw new InvalidValue('is empty', "Set this node's hostname first, or give it a name.");
  }
  const labels = text.split('.');
  const looksLikeAddress = labels.length > 1 && labels.every((label) => /^\d+$/.test(label));
  if (text.length > MAX_NAME_LENGTH || !labels.every((l) => LABEL.test(l)) || looksLikeAddress) {
    throw new InvalidValue(
      `is ${quoted(text)}, which is not a DNS name`,
      'Use letters, digits and inner hyphens, in parts of up to 63 characters joined by dots.',
    );
  }
  return text.toLowerCase();
}

/** An extra name for a certificate: one IP or one DNS name. */
export function parseSan(text: string): string {
  if (text.includes('*')) {
    throw new InvalidValue(`has the wildcard ${quoted(text)}`, 'List each name in full.');
  }
  return canonicalIp(text) !== null || text.includes(':')
    ? parseAddress(text)
    : parseNodeName(text);
}

/** Every member's certificates carry these, so they belong to nobody. */
export const LOCAL_SANS: readonly string[] = ['localhost', '127.0.0.1', '::1'];

/** etcdctl pads an ID with zeros in some places and not in others. */
export const canonicalId = (id: string): string => id.toLowerCase().replace(/^0+(?=.)/, '');

export const hasKeySuffix = (memberName: string): boolean => SUFFIX.test(memberName);

export const memberNameFor = (nodeName: string, kind: ClusterKind, suffix: string): string =>
  usesBareNames(kind) ? nodeName : `${nodeName}-${suffix}`;

/** Null for an unstarted member, and for one such as `-c13fbae3`, named before its host was. */
export function nodeNameOf(memberName: string, kind: ClusterKind): string | null {
  const lowered = memberName.toLowerCase();
  const host = lowered.replace(SUFFIX, '');
  if (host === '') return null;
  return usesBareNames(kind) ? lowered : host;
}

/** Stands for the member of a node's own token, whose ID a restore may have changed. */
export const OWN_MEMBER = 'self';

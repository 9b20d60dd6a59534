/** What the gate, the command and the page say in the same way. */

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Sets a remedy's closing command apart, so that it can be copied whole. */
export function splitRemedy(remedy: string): { advice: string; command: string | null } {
  const [, advice = remedy, command = null] = /^(.*\b[Rr]un:) (.+)$/s.exec(remedy) ?? [];
  return { advice, command };
}

/** Whether a remedy's command must be told how to reach the gate, and with which token. */
export const needsOperator = (command: string): boolean =>
  /^(.* && )?joingate (members|maintenance end --member|doctor|rollout|events|reconcile|snapshot save|client (list|revoke)|token (create|list|revoke))\b/.test(
    command,
  );

export const usesEtcdctl = (command: string): boolean => /(^|\s)etcdctl\s/.test(command);

export const ETCDCTL_NEEDS =
  "etcdctl needs a voter's client URL as ETCDCTL_ENDPOINTS, and a client's TLS files as ETCDCTL_CACERT, ETCDCTL_CERT and ETCDCTL_KEY.";

export const formatBytes = (bytes: number): string =>
  bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;

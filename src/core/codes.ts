/** Causes that block a request, in the order in which a refusal lists them. */
export const REFUSAL_CODES = [
  'CHANGE_UNCONFIRMED',
  'UNAUTHENTICATED',
  'FORBIDDEN',
  'RATE_LIMITED',
  'INVALID_REQUEST',
  'TOO_LARGE',
  'NOT_FOUND',
  'ETCD_UNREACHABLE',
  'NO_QUORUM',
  'CLUSTER_SPLIT',
  'RECORD_DAMAGED',
  'ALREADY_FOUNDED',
  'NODE_REMOVED',
  'CLUSTER_RECOVERED',
  'KEY_IN_USE',
  'ADDRESS_CONFLICT',
  'NAME_CONFLICT',
  'ALREADY_MEMBER',
  'MEMBER_ALIVE',
  'QUORUM_AT_RISK',
  'VERSION_TOO_OLD',
  'VERSION_TOO_NEW',
  'CLOCK_SKEW',
  'PEER_UNUSABLE',
  'ROLLOUT_UNSAFE',
  'CLUSTER_FULL',
  'DATABASE_TOO_LARGE',
  'TOKEN_STORE_FULL',
  'REPLACE_PENDING',
  'ALARM_ACTIVE',
  'MAINTENANCE_IN_PROGRESS',
  'MEMBER_UNSTARTED',
  'MEMBER_UNHEALTHY',
  'JOIN_IN_PROGRESS',
  'ROLLOUT_IN_PROGRESS',
  'CLUSTER_SETTLING',
  'LEARNER_NOT_READY',
  'JOIN_GONE',
  'INTERNAL',
] as const;

/** Findings that block nothing, worst first. */
export const WARNING_CODES = [
  'CHANGE_PENDING',
  'DATA_DIFFERS',
  'MAINTENANCE_OVERDUE',
  'ROLLOUT_HALTED',
  'ROLLOUT_STUCK',
  'DATABASE_NEAR_QUOTA',
  'NO_FAULT_TOLERANCE',
  'CERTIFICATE_EXPIRING',
  'SNAPSHOT_OLD',
  'RESTART_PENDING',
  'SERVER_MAY_REJOIN',
  'MEMBER_WITHOUT_NODE',
  'KUBERNETES_UNAVAILABLE',
  'VERSION_HAS_KNOWN_FAULTS',
  'VERSION_SKEW',
  'SLOW_MEMBER',
  'EVEN_VOTERS',
  'NAME_WITHOUT_HOST',
  'SOURCE_ADDRESS_DIFFERS',
  'CLIENT_AUTH_DIFFERS',
  'ENDPOINTS_STALE',
] as const;

export type RefusalCode = (typeof REFUSAL_CODES)[number];
export type WarningCode = (typeof WARNING_CODES)[number];
export type FindingCode = RefusalCode | WarningCode;

export const FINDING_CODES: readonly FindingCode[] = [...REFUSAL_CODES, ...WARNING_CODES];

const RETRYABLE: ReadonlySet<FindingCode> = new Set<RefusalCode>([
  'CHANGE_UNCONFIRMED',
  'RATE_LIMITED',
  'ETCD_UNREACHABLE',
  'NO_QUORUM',
  'REPLACE_PENDING',
  'ALARM_ACTIVE',
  'MAINTENANCE_IN_PROGRESS',
  'MEMBER_UNSTARTED',
  'MEMBER_UNHEALTHY',
  'JOIN_IN_PROGRESS',
  'ROLLOUT_IN_PROGRESS',
  'CLUSTER_SETTLING',
  'LEARNER_NOT_READY',
]);

export const isRetryable = (code: FindingCode): boolean => RETRYABLE.has(code);

export const isWarning = (code: FindingCode): code is WarningCode =>
  (WARNING_CODES as readonly FindingCode[]).includes(code);

import type { RefusalCode } from '../core/codes.ts';

export const PROBLEM_MEDIA_TYPE = 'application/problem+json';

export const PROBLEM_TYPES: Record<RefusalCode, { status: number; title: string }> = {
  CHANGE_UNCONFIRMED: { status: 503, title: 'Change may have been made' },
  UNAUTHENTICATED: { status: 401, title: 'Token not accepted' },
  FORBIDDEN: { status: 403, title: 'Token does not allow this' },
  RATE_LIMITED: { status: 429, title: 'Too many requests' },
  INVALID_REQUEST: { status: 400, title: 'Invalid request' },
  TOO_LARGE: { status: 413, title: 'Request too large' },
  NOT_FOUND: { status: 404, title: 'Not found' },
  ETCD_UNREACHABLE: { status: 503, title: 'No member answers' },
  NO_QUORUM: { status: 503, title: 'Cluster has no quorum' },
  CLUSTER_SPLIT: { status: 409, title: 'Endpoints show separate clusters' },
  RECORD_DAMAGED: { status: 409, title: 'A record in etcd is damaged' },
  ALREADY_FOUNDED: { status: 409, title: 'A cluster exists already' },
  NODE_REMOVED: { status: 409, title: 'Node was removed' },
  CLUSTER_RECOVERED: { status: 409, title: 'Data is from before a recovery' },
  KEY_IN_USE: { status: 409, title: 'Key belongs to another member' },
  ADDRESS_CONFLICT: { status: 409, title: 'Address belongs to another member' },
  NAME_CONFLICT: { status: 409, title: 'Name belongs to another member' },
  ALREADY_MEMBER: { status: 409, title: 'Node is already a member, with another key' },
  MEMBER_ALIVE: { status: 409, title: 'Member is alive' },
  QUORUM_AT_RISK: { status: 409, title: 'Change would cost the quorum' },
  VERSION_TOO_OLD: { status: 409, title: 'etcd version too old' },
  VERSION_TOO_NEW: { status: 409, title: 'etcd version too new' },
  CLOCK_SKEW: { status: 409, title: 'Clocks are too far apart' },
  PEER_UNUSABLE: { status: 409, title: "A joiner could not use a voter's peer URL" },
  ROLLOUT_UNSAFE: { status: 409, title: 'A rollout cannot make this change' },
  CLUSTER_FULL: { status: 409, title: 'Cluster is full' },
  DATABASE_TOO_LARGE: { status: 409, title: 'Database too large for the quota' },
  TOKEN_STORE_FULL: { status: 409, title: 'Token store is full' },
  REPLACE_PENDING: { status: 409, title: 'Member is silent but not yet dead' },
  ALARM_ACTIVE: { status: 409, title: 'An etcd alarm is active' },
  MAINTENANCE_IN_PROGRESS: { status: 409, title: 'A member is in maintenance' },
  MEMBER_UNSTARTED: { status: 409, title: 'A member has never started' },
  MEMBER_UNHEALTHY: { status: 409, title: 'A member is unhealthy' },
  JOIN_IN_PROGRESS: { status: 409, title: 'Another change is under way' },
  ROLLOUT_IN_PROGRESS: { status: 409, title: 'A rollout is under way' },
  CLUSTER_SETTLING: { status: 409, title: 'Cluster is settling' },
  LEARNER_NOT_READY: { status: 409, title: 'Learner is not ready' },
  JOIN_GONE: { status: 410, title: 'Admission has ended' },
  INTERNAL: { status: 500, title: 'Internal error' },
};

export const problemType = (code: RefusalCode): string =>
  `urn:joingate:problem:${code.toLowerCase().replaceAll('_', '-')}`;

/** Any route that needs a token. Each reads that token's record. */
export const ACCESS: readonly RefusalCode[] = [
  'UNAUTHENTICATED',
  'FORBIDDEN',
  'RATE_LIMITED',
  'INVALID_REQUEST',
  'RECORD_DAMAGED',
];

/** A route that needs a current member list. */
export const OBSERVING: readonly RefusalCode[] = ['ETCD_UNREACHABLE', 'NO_QUORUM', 'CLUSTER_SPLIT'];

export const WRITING: readonly RefusalCode[] = [...OBSERVING, 'ALARM_ACTIVE', 'CHANGE_UNCONFIRMED'];

/** A route that changes the membership. */
export const CHANGING: readonly RefusalCode[] = [
  ...WRITING,
  'JOIN_IN_PROGRESS',
  'CLUSTER_SETTLING',
];

export const CONFLICTS: readonly RefusalCode[] = [
  'ADDRESS_CONFLICT',
  'NAME_CONFLICT',
  'ALREADY_MEMBER',
  'MEMBER_ALIVE',
];

/** What else keeps a node from being added. */
export const JOINING: readonly RefusalCode[] = [
  'NODE_REMOVED',
  'KEY_IN_USE',
  'QUORUM_AT_RISK',
  'VERSION_TOO_OLD',
  'VERSION_TOO_NEW',
  'CLOCK_SKEW',
  'PEER_UNUSABLE',
  'CLUSTER_FULL',
  'DATABASE_TOO_LARGE',
  'TOKEN_STORE_FULL',
  'REPLACE_PENDING',
  'MAINTENANCE_IN_PROGRESS',
  'MEMBER_UNSTARTED',
  'MEMBER_UNHEALTHY',
];

/** A route under an admission that may have ended. */
export const ENDED: readonly RefusalCode[] = [
  'NOT_FOUND',
  'NODE_REMOVED',
  'CLUSTER_RECOVERED',
  'JOIN_GONE',
];

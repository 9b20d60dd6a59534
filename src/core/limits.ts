/** The bounds that users meet, or that several modules share. Settings that users can change are in policy.ts. */

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

// Requests
export const MAX_BODY_BYTES = 64 * 1024;
export const MAX_CSR_BYTES = 8 * 1024;
export const MAX_SANS = 32;
export const MAX_SEND_MS = 10 * SECOND_MS;
export const MAX_WAIT_MS = 25 * SECOND_MS;
/** For joins. Each other route that waits has places of its own, so that joins cannot block a repair. */
export const MAX_WAITERS = 256;
export const MAX_OTHER_WAITERS = 64;
export const MAX_OPEN_REQUESTS = 512;
/** With the gate's own files and its calls to others, this fits in 1,024 file descriptors. */
export const MAX_CONNECTIONS = 850;
export const MAX_FAILED_TOKENS_PER_MINUTE = 30;

// Admissions
export const MIN_ADMISSION_TTL_MS = 2 * SECOND_MS;
export const MAX_ADMISSION_AGE_MS = 2 * HOUR_MS;
export const MAX_CLOCK_SKEW_MS = 5 * MINUTE_MS;
/** Of every certificate: a host with a wrong time zone must get through the handshake to hear that. */
export const BACKDATE_MS = DAY_MS;
/** Of the CAs that joingate makes. */
export const AUTHORITY_LIFETIME_MS = 3650 * DAY_MS;
export const MAX_QUOTA_SHARE = 0.9;
/** How long a member must be silent, on both its ports, to count as dead. */
export const DEATH_PROOF_MS = 2 * SECOND_MS;
/** How long a stock k3s or rke2 server has to add itself once it is authorized. */
export const RESERVATION_MS = 20 * SECOND_MS;

// Changes
/** How long after it was recorded an intent may still be carried out. */
export const INTENT_TTL_MS = 30 * SECOND_MS;
export const CHANGE_TIMEOUT_MS = 3 * SECOND_MS;
/** For how long the gate assumes that a call which got no answer may still take effect. */
export const UNCONFIRMED_MS = 2 * HOUR_MS;
/** etcd refuses changes until a voter has been connected for this long. */
export const ETCD_SETTLING_MS = 5 * SECOND_MS;

// Reads
export const SHARED_READ_MS = 400;

// Kubernetes, k3s and rke2
export const KUBERNETES_TIMEOUT_MS = 5 * SECOND_MS;
export const NODES_PER_PAGE = 500;
/** The gate gives up on a Node list that takes longer than this. */
export const MAX_NODE_LIST_MS = 30 * SECOND_MS;
export const NODE_LIST_SHARE_MS_PER_NODE = 10;
/** A stock server gives up after 10 s, and should hear why before that. */
export const SUPERVISOR_TIMEOUT_MS = 8 * SECOND_MS;
export const SUPERVISOR_HEAD_START_MS = 500;
export const MAX_FORWARDED_CALLS = 64;

// Maintenance
export const DEFAULT_MAINTENANCE_MS = 30 * MINUTE_MS;
export const MAX_MAINTENANCE_MS = 30 * DAY_MS;

// Tokens
export const DEFAULT_TOKEN_TTL_MS = DAY_MS;
export const MAX_TOKEN_TTL_MS = 400 * DAY_MS;
export const MAX_TOKEN_USES = 1000;

// Clients
export const MAX_CLIENTS = 500;
export const DEFAULT_CLIENT_TTL_MS = 365 * DAY_MS;
export const MAX_CLIENT_TTL_MS = 3650 * DAY_MS;

// Records in etcd
export const MAX_TOKEN_RECORDS = 10_000;
export const MAX_TOKENS_PER_PAGE = 1000;
/** How many operator tokens may stand above a token, each minted by the one before. */
export const MAX_TOKEN_ANCESTORS = 16;
export const MAX_EVENTS = 1000;
/** Of each kind of event that changes no member, this many are kept however full the log is. */
export const MIN_ROUTINE_EVENTS = 50;
export const MAX_REMOVED_KEYS = 1000;
export const MAX_FORMER_VOTERS = 32;
export const MAX_FORMER_CLUSTERS = 16;
export const MAX_UNCONFIRMED_CHANGES = 32;

// Snapshots
export const MAX_SNAPSHOT_STREAMS = 2;
/** How long the gate waits for a member's next piece. */
export const SNAPSHOT_SILENCE_MS = 10 * SECOND_MS;
/** How long a caller may read nothing. etcd cannot reuse its freed pages while a snapshot is open. */
export const MAX_SNAPSHOT_STALL_MS = MINUTE_MS;
export const MAX_SNAPSHOT_AGE_MS = DAY_MS;

// Warnings
export const EXPIRY_WARNING_MS = 30 * DAY_MS;
/** No certificate outlasts its CA, so from this time on a renewal gives less than a year. */
export const CA_EXPIRY_WARNING_MS = 365 * DAY_MS;
export const SLOW_PROBE_MS = 250;

/** Of the log of a member that has halted a rollout. */
export const MAX_LOG_LINES = 16;
export const MAX_LOG_COLUMNS = 500;

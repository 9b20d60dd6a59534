/** Gets a client's certificate from the gate into its folder. */

import { generateKey } from '../../adapters/pki/keys.ts';
import { GateRefusal, GateUnreachable, isRefusal, nullIf } from '../../client/errors.ts';
import type { ClientStatus } from '../../contract/clients.ts';
import { Refusal } from '../../core/findings.ts';
import { Failure } from '../failure.ts';
import type { Connection } from '../gate-link.ts';
import { retry } from '../retry.ts';
import type { Task } from '../task.ts';
import { LOST_KEY, type ClientFolder, type ClientState } from './folder.ts';

export interface Obtained {
  name: string;
  /** Whether there is a new certificate. */
  isNew: boolean;
  changed: boolean;
  expiresAt: number;
  /** Null if the gate did not answer, and nothing was due. */
  endpoints: string[] | null;
}

const obtained = (status: ClientStatus, isNew: boolean, changed = isNew): Obtained => ({
  name: status.name,
  isNew,
  changed,
  expiresAt: Date.parse(status.expiresAt),
  endpoints: status.endpoints,
});

function refuseOtherClient(folder: ClientFolder, saved: ClientState, wanted: ClientState): void {
  const pins = [saved.gate.pin, wanted.gate.pin];
  const isOtherGate = !pins.includes(null) && pins[0] !== pins[1];
  if (saved.name === wanted.name && !isOtherGate) return;
  const whose = `the client ${saved.name}${isOtherGate ? ' of another gate' : ''}`;
  throw new Failure('refused', `${folder.dir} is the folder of ${whose}.`, {
    remedy: 'Give each client a folder of its own as --out.',
  });
}

/** Under an operator's token. A folder that is up to date gets no new certificate. */
export async function issueInto(
  folder: ClientFolder,
  { client, contact }: Connection,
  { name, ttlSeconds }: { name: string; ttlSeconds: number | undefined },
  task: Task,
): Promise<Obtained> {
  const saved = folder.readState();
  // The gate's folder knows no URL, and must not make the client forget one.
  const gate = saved && contact.servers.length === 0 ? saved.gate : contact;
  const state = { name, gate, token: saved?.token ?? null };
  if (saved) refuseOtherClient(folder, saved, { ...state, gate: contact });
  else folder.refuseForeignFiles();

  const statusAs = (caller: typeof client): Promise<ClientStatus> =>
    retry(task, ({ signal }) => caller.client(name, { signal }));
  const known = await statusAs(client).catch(nullIf('NOT_FOUND'));
  const hasSameTtl = ttlSeconds === undefined || ttlSeconds === known?.ttlSeconds;
  if (known?.state === 'active' && hasSameTtl && state.token !== null && folder.isCurrent(known)) {
    // The saved token may have been signed with a secret that is retired by now.
    const own = await statusAs(client.withToken(state.token)).catch(nullIf('UNAUTHENTICATED'));
    if (own) return obtained(own, false, folder.update(state, own.endpoints));
  }

  const kept = known?.state === 'revoked' ? null : folder.readKey();
  const key = kept ?? generateKey();
  const request = { name, csr: await folder.csrFor(key), ttlSeconds };
  if (kept === null) {
    // So that a refusal leaves no key behind.
    await retry(task, ({ signal }) => client.checkClient(request, { signal }));
    folder.saveKey(state, key);
  }
  const issued = await retry(task, ({ signal }) => client.issueClient(request, { signal }));
  folder.install(gate, issued);
  return obtained(issued, true);
}

export function requireClient(folder: ClientFolder): ClientState & { token: string } {
  const state = folder.readState();
  if (state && state.token !== null) return { ...state, token: state.token };
  throw new Failure('local', `${folder.dir} is not the folder of a client.`, {
    remedy: 'Check --out. A client gets its first certificate from joingate client issue.',
  });
}

function explainToken(error: unknown): never {
  if (!isRefusal(error, 'UNAUTHENTICATED', 'NOT_FOUND')) throw error;
  const why =
    error.code === 'NOT_FOUND'
      ? 'etcd may have been restored from a snapshot that is older than the client.'
      : "A client's own token expires with its certificate, or when its secret is retired.";
  throw new Refusal({
    code: error.code,
    message: `${error.message} ${why}`,
    remedy: "Repeat joingate client issue with the same --out, and an operator's token or --dir.",
  });
}

const CA_EXPIRES_TOO = [
  'Warning: This certificate expires with its CA, so a new one would last no longer.',
  '  The CA must be replaced before then. In its last year, joingate doctor gives an operator the steps.',
];

/** Also asks the gate when no certificate is due, because the CAs or the voters may have changed. */
export async function renewInto(
  folder: ClientFolder,
  { client, contact }: Connection,
  dueWithinMs: number,
  task: Task,
): Promise<Obtained> {
  const state = { ...requireClient(folder), gate: contact };
  const { name } = state;
  const { expiresAt = 0, expiresWithCa = false } = folder.usableCertificate() ?? {};
  const isExpiring = expiresAt - Date.now() <= dueWithinMs;
  // Otherwise a daily timer would renew, and restart the application, on each of the CA's last days.
  if (!isExpiring || (expiresWithCa && dueWithinMs < Infinity)) {
    const status = await client.client(name, { signal: task.signal }).catch((error: unknown) => {
      const isOutage =
        error instanceof GateUnreachable || (error instanceof GateRefusal && error.retryable);
      // RATE_LIMITED is retryable, but says that this token has failed.
      if (!isOutage || isRefusal(error, 'RATE_LIMITED')) return explainToken(error);
      task.reporter.note(`The CAs and the URLs were not checked. ${error.message}`);
      return null;
    });
    if (!status && !isExpiring)
      return { name, isNew: false, changed: false, expiresAt, endpoints: null };
    if (status?.state === 'active' && folder.isCurrent(status)) {
      if (isExpiring) task.reporter.note(...CA_EXPIRES_TOO);
      return obtained(status, false, folder.update(state, status.endpoints));
    }
  }

  const key = folder.readKey();
  if (key === null)
    throw new Failure('local', `${folder.paths.key} is missing.`, { remedy: LOST_KEY });
  const request = { csr: await folder.csrFor(key) };
  const issued = await retry(task, ({ signal }) =>
    client.renewClient(name, request, { signal }),
  ).catch(explainToken);
  folder.install(contact, issued);
  return obtained(issued, true);
}

import type { ClientRecord } from '../core/client-record.ts';
import { decodeAll } from './codec.ts';
import { CLIENTS } from './keys.ts';
import type { Reader } from './reader.ts';

/** Every client, by name. Refuses if a record is damaged, as a list with a gap would mislead. */
export async function readClients(reader: Pick<Reader, 'read'>): Promise<ClientRecord[]> {
  return decodeAll('client', (await reader.read({ key: CLIENTS, prefix: true })).entries);
}

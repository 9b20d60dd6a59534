import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

/** What Prometheus would read from the gate of a `Site`. */
export async function scrape({ dir, gate, operatorToken }) {
  const ca = readFileSync(join(dir, 'api-ca.crt'));
  const headers = { authorization: `Bearer ${operatorToken}` };
  const sent = get(`${gate.url}/metrics`, { ca, headers, agent: false });
  const [response] = await once(sent, 'response');
  return text(response);
}

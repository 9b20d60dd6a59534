// A cluster with a listening gate, and a way to stop a snapshot halfway to its reader.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { nextAddress } from '../support/addresses.js';
import { startCluster } from '../support/cluster.js';

const PORT = 9345;
const MEGABYTE = 1e6;

/** Adds `url`, `host`, and `env` for an operator's command. */
export async function startListening(t, voters) {
  const cluster = await startCluster(t, voters);
  const host = nextAddress();
  const gate = await cluster.startGate({ tlsSan: host });
  const url = await gate.app.listen({ host, port: PORT });
  const env = { JOINGATE_SERVER: url, JOINGATE_TOKEN: gate.operator };
  return { ...cluster, gate, host, url, env };
}

/** Makes the database larger than all the buffers between etcd and a reader. */
export async function fill({ client }, megabytes = 48) {
  const value = randomBytes(MEGABYTE);
  for (let key = 0; key < megabytes; key++) await client.put(`/filler/${key}`, value, 20_000);
}

/**
 * A TCP proxy in front of the gate, which holds an answer back after its first megabyte. `held`
 * resolves then, with `resume` and `cut`.
 */
export async function startValve(t, { host }) {
  const sockets = [];
  const server = createServer((caller) => {
    const gate = connect(PORT, host);
    const cut = () => [caller, gate].forEach((socket) => socket.destroy());
    sockets.push(caller, gate);
    caller.on('error', cut).on('close', cut).pipe(gate);
    gate.on('error', cut).pipe(caller);
    gate.on('data', function watch() {
      if (gate.bytesRead < MEGABYTE) return;
      gate.off('data', watch).unpipe(caller);
      server.emit('held', { cut, resume: () => gate.pipe(caller) });
    });
  });
  await once(server.listen(0, host), 'listening');
  t.teardown(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    url: `https://${host}:${server.address().port}`,
    held: async () => (await once(server, 'held'))[0],
  };
}

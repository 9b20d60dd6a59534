import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

const CLAIM_HOST = 254;
const CLAIM_PORT = 12379;
const MAX_TRIES = 100;

/**
 * Claims the addresses 127.x.y.1 to 127.x.y.253 until this process ends. The claim is a listening
 * socket, so it holds against every process on the machine and cannot be left behind by a crash.
 */
export async function claimLoopbackBlock(
  pick = () => `127.${randomInt(16, 250)}.${randomInt(256)}`,
) {
  for (let tries = 1; ; tries++) {
    const prefix = pick();
    const claim = createServer((socket) => socket.destroy()).unref();
    try {
      await once(claim.listen(CLAIM_PORT, `${prefix}.${CLAIM_HOST}`), 'listening');
      return block(prefix);
    } catch (error) {
      if (error.code !== 'EADDRINUSE' || tries === MAX_TRIES) throw error;
    }
  }
}

function block(prefix) {
  let last = 0;
  return {
    prefix,
    cidr: `${prefix}.0/24`,
    /** An address that this block has not handed out before. */
    next() {
      if (++last >= CLAIM_HOST) throw new Error(`${prefix}.0/24 is used up: claim another block`);
      return `${prefix}.${last}`;
    },
  };
}

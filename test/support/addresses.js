import { claimLoopbackBlock } from '../../scripts/lib/loopback.js';

/** This test file's own 127.x.y.*: `prefix`, `cidr` and `next()`. */
export const block = await claimLoopbackBlock();

/** A loopback address on which every port is free. */
export const nextAddress = () => block.next();

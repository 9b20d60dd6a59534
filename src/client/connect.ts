import { GateClient } from './gate-client.ts';
import { NetworkTransport } from './network-transport.ts';
import type { Trust } from './replica.ts';

export const connect = (servers: readonly string[], trust: Trust, credential: string): GateClient =>
  new GateClient(new NetworkTransport(servers, trust), credential);

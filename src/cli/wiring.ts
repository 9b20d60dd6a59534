import type { LocalGate } from '../joiner/local-gate.ts';
import type { NodeKeys } from '../joiner/node-keys.ts';

/** What the commands need from the rest of the program. Each loads its code when it is called. */
export interface Wiring {
  openLocalGate(dir: string): Promise<LocalGate>;
  nodeKeys(): Promise<NodeKeys>;
}

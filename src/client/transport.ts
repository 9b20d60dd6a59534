import type { Readable } from 'node:stream';

export interface GateRequest {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** With its query string. */
  path: string;
  headers: Record<string, string>;
  body?: string;
  timeoutMs: number;
  signal?: AbortSignal;
  /** A 200 then comes with `stream` in place of `body`. `timeoutMs` and `signal` do not cover it. */
  streams?: boolean;
}

export interface GateResponse {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: string;
  stream?: Readable;
}

/** Carries a request to a gate: over the network, or to one inside this process. */
export interface Transport {
  send(request: GateRequest): Promise<GateResponse>;
  close(): Promise<void>;
}

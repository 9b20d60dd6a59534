export interface GateRequest {
  method: 'GET' | 'POST' | 'DELETE';
  /** With its query string. */
  path: string;
  headers: Record<string, string>;
  body?: string;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface GateResponse {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: string;
}

/** Carries a request to a gate: over the network, or to one inside this process. */
export interface Transport {
  send(request: GateRequest): Promise<GateResponse>;
  close(): Promise<void>;
}

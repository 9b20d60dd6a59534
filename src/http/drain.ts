import { setMaxListeners } from 'node:events';

/** Whether this replica is on its way out. It still answers, but holds no request and is not ready. */
export class Drain {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  constructor() {
    // Every waiting request listens.
    setMaxListeners(0, this.signal);
  }

  get hasBegun(): boolean {
    return this.signal.aborted;
  }

  begin(): void {
    this.#controller.abort();
  }
}

/** The longest delay that a timer takes; beyond it, one would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A signal that aborts when time is up, when its parent does, or when it is told to. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #parent: AbortSignal | undefined;
  readonly #follow = (): void => this.abort(this.#parent?.reason);
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(durationMs: number, reason: () => Error, parent?: AbortSignal) {
    // One that never ends still has a timer, which keeps the process alive as any other's does.
    this.#timer =
      durationMs === Infinity
        ? setInterval(() => undefined, MAX_TIMER_MS)
        : setTimeout(() => this.abort(reason()), Math.min(durationMs, MAX_TIMER_MS));
    this.#parent = parent;
    if (parent?.aborted) this.#follow();
    else parent?.addEventListener('abort', this.#follow);
  }

  abort(reason: unknown): void {
    clearTimeout(this.#timer);
    this.#parent?.removeEventListener('abort', this.#follow);
    this.#controller.abort(reason);
  }

  /** Frees the timer, and aborts whatever still runs under the signal. */
  end(): void {
    this.abort(undefined);
  }
}

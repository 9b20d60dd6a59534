const START = Date.UTC(2030, 0, 1);
const RESOLVED = Promise.resolve();

/** Virtual time. Events run one at a time, in order, and time jumps from each to the next. */
export class Timeline {
  now = START;
  /** Latest first, so that the next event comes off the end. */
  #events = [];

  get elapsedMs() {
    return this.now - START;
  }

  /** Events that are due at the same time run in the order in which they were scheduled. */
  after(delayMs, action) {
    const events = this.#events;
    const event = { at: this.now + Math.max(0, Math.ceil(delayMs)), action };
    let index = events.length;
    for (; index > 0 && events[index - 1].at <= event.at; index--)
      events[index] = events[index - 1];
    events[index] = event;
  }

  sleep(durationMs) {
    return new Promise((resolve) => this.after(durationMs, resolve));
  }

  /** Runs events until `work` settles, and then does as it did. An event that throws ends the run. */
  run(work) {
    return new Promise((resolve, reject) => {
      let isOver = false;
      work.then(resolve, reject).then(() => (isOver = true));
      const step = () => {
        if (isOver) return;
        try {
          const event = this.#events.pop();
          if (!event) throw new Error('Everything waits, and nothing is left to happen.');
          this.now = event.at;
          event.action();
          RESOLVED.then(queueStep);
        } catch (error) {
          reject(error);
        }
      };
      // A tick that a promise queues runs once no promise has anything left to do.
      const queueStep = () => process.nextTick(step);
      RESOLVED.then(queueStep);
    });
  }
}

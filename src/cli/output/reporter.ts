import type { Finding } from '../../contract/common.ts';
import { formatDuration } from '../../core/durations.ts';
import { printable } from '../../core/input.ts';
import { SECOND_MS } from '../../core/limits.ts';
import type { Reporter } from '../../node/task.ts';
import { allFindingLines, findingLines, gistOf, printNote, withoutTokens } from './print.ts';

const REPEAT_MS = 30 * SECOND_MS;
const FRAME_MS = 100;
const SPINNER = '|/-\\';
const CLEAR_LINE = '\r\x1b[K';

/** Plain lines, for a log. A cause is shown at once, and again now and then while it lasts. */
class PlainReporter implements Reporter {
  readonly #shownAt = new Map<string, number>();
  readonly #warned = new Set<Finding>();

  note(...lines: string[]): void {
    printNote(lines);
  }

  doing(activity: string): void {
    if (activity !== '') this.note(`${activity}...`);
  }

  readonly progress: Reporter['progress'] = () => undefined;

  waiting(causes: readonly Finding[] | string): void {
    const blocks =
      typeof causes === 'string'
        ? [{ who: '', lines: [`Waiting: ${causes}`] }]
        : causes.map((cause) => ({ who: cause.member?.id, lines: findingLines('Waiting', cause) }));
    const now = performance.now();
    for (const { who = '', lines } of blocks) {
      const key = who + gistOf(lines);
      if (now - (this.#shownAt.get(key) ?? -Infinity) < REPEAT_MS) continue;
      this.#shownAt.set(key, now);
      this.note(...lines);
    }
  }

  warn(warnings: readonly Finding[]): void {
    this.note(...allFindingLines(warnings.filter((warning) => !this.#warned.has(warning))));
    for (const warning of warnings) this.#warned.add(warning);
  }

  end(): void {
    this.#shownAt.clear();
  }
}

/** The same, but what is under way is one line that redraws itself. */
class LiveReporter extends PlainReporter {
  readonly #startedAt = performance.now();
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS).unref();
  #status = '';

  override note(...lines: string[]): void {
    process.stderr.write(CLEAR_LINE);
    super.note(...lines);
  }

  override doing(activity: string): void {
    this.#status = activity;
    this.#draw();
  }

  override readonly progress = (activity: string): void => this.doing(activity);

  override waiting(causes: readonly Finding[] | string): void {
    super.waiting(causes);
    this.doing(typeof causes === 'string' ? causes : (causes[0]?.message ?? ''));
  }

  override end(): void {
    clearInterval(this.#timer);
    process.stderr.write(CLEAR_LINE);
  }

  #draw(): void {
    if (this.#status === '') return;
    const elapsedMs = performance.now() - this.#startedAt;
    const frame = SPINNER.charAt(Math.floor(elapsedMs / FRAME_MS) % SPINNER.length);
    const clock = elapsedMs < SECOND_MS ? '' : `${formatDuration(elapsedMs)} `;
    const line = `${frame} ${clock}${printable(withoutTokens(this.#status))}`;
    // A line that wraps cannot be cleared.
    process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }
}

export const openReporter = (): Reporter & { end(): void } =>
  process.stderr.isTTY && process.env.TERM !== 'dumb' ? new LiveReporter() : new PlainReporter();

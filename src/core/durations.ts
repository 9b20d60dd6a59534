import { InvalidValue, quoted } from './input.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from './limits.ts';

const UNIT_MS = { d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: SECOND_MS, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

/** `500ms`, `1.5s`, `1h30m`, `90d` or `0`, in milliseconds. A bare number could mean any unit. */
export function parseDuration(text: string): number {
  if (text === '0') return 0;
  const parts = [...text.matchAll(PART)];
  const totalMs = Math.round(
    parts.reduce((sum, [, n, unit]) => sum + Number(n) * UNIT_MS[unit as keyof typeof UNIT_MS], 0),
  );
  const isWhole = parts.length > 0 && parts.map(([part]) => part).join('') === text;
  if (!isWhole || !Number.isSafeInteger(totalMs)) {
    throw new InvalidValue(
      `is ${quoted(text)}, which is not a duration`,
      'Give a number with a unit (ms, s, m, h or d), such as 30s or 1h30m.',
    );
  }
  return totalMs;
}

/** For people: the two largest units, in a form that `parseDuration` reads. */
export function formatDuration(durationMs: number): string {
  if (durationMs < SECOND_MS) return `${Math.max(0, Math.round(durationMs))}ms`;
  const wholeMs = Math.round(durationMs / SECOND_MS) * SECOND_MS;
  const counts = [
    [Math.floor(wholeMs / DAY_MS), 'd'],
    [Math.floor((wholeMs % DAY_MS) / HOUR_MS), 'h'],
    [Math.floor((wholeMs % HOUR_MS) / MINUTE_MS), 'm'],
    [(wholeMs % MINUTE_MS) / SECOND_MS, 's'],
  ] as const;
  const largest = counts.findIndex(([count]) => count > 0);
  return counts
    .slice(largest, largest + 2)
    .map(([count, unit]) => (count > 0 ? `${count}${unit}` : ''))
    .join('');
}

export const isoTime = (timeMs: number): string => new Date(timeMs).toISOString();

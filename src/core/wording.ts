/** What the gate, the command and the page say in the same way. */

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Sets a remedy's closing command apart, so that it can be copied whole. */
export function splitRemedy(remedy: string): { advice: string; command: string | null } {
  const [, advice = remedy, command = null] = /^(.*\b[Rr]un:) (.+)$/s.exec(remedy) ?? [];
  return { advice, command };
}

export const formatBytes = (bytes: number): string =>
  bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;

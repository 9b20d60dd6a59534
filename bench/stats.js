import { readFileSync } from 'node:fs';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** How many seconds `work` takes. */
export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

export async function repeat(count, work) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await work(index));
  return results;
}

/** Seconds, as "median (min to max)". */
export const spread = (values) =>
  `${median(values).toFixed(2)} s (${Math.min(...values).toFixed(2)} to ${Math.max(...values).toFixed(2)})`;

export const ratio = (values, others) => (median(values) / median(others)).toFixed(2);

function megabytesOf({ pid }, field) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return Math.round((new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1] * 1024) / 1e6);
}

export const residentMb = (process) => megabytesOf(process, 'VmRSS');
export const peakMb = (process) => megabytesOf(process, 'VmHWM');

/** How the command and the page sum up a list of findings. */

import { isWarning } from './codes.ts';
import type { Finding } from './findings.ts';

/** A `problem` and a `note` both hold joins back, but a note is no fault. */
export const SEVERITIES = ['problem', 'note', 'warning'] as const;
export type Severity = (typeof SEVERITIES)[number];

export type Verdict = 'open' | 'joining' | 'maintenance' | 'full' | 'split' | 'blocked';

export function severityOf({ code, isNormal, allowsJoins }: Finding): Severity {
  if (isWarning(code) || (code === 'RECORD_DAMAGED' && allowsJoins)) return 'warning';
  return isNormal ? 'note' : 'problem';
}

export const withSeverity = <F extends Finding>(findings: readonly F[], severity: Severity): F[] =>
  findings.filter((finding) => severityOf(finding) === severity);

export function verdictOf(findings: readonly Finding[]): Verdict {
  const problems = withSeverity(findings, 'problem');
  if (problems.length > 0) return problems.every((p) => p.allowsJoins) ? 'split' : 'blocked';
  const notes = withSeverity(findings, 'note');
  if (notes.length === 0) return 'open';
  if (notes.some(({ code }) => code === 'MAINTENANCE_IN_PROGRESS')) return 'maintenance';
  return notes.some(({ code }) => code === 'CLUSTER_FULL') ? 'full' : 'joining';
}

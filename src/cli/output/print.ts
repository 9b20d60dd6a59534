import type { Finding } from '../../contract/common.ts';
import type { Step } from '../../core/distribution-recovery.ts';
import { printable } from '../../core/input.ts';
import { severityOf } from '../../core/verdict.ts';
import { splitRemedy } from '../../core/wording.ts';

const TOKEN = /(K10[0-9a-f]*::\S+|eyJ[\w-]{8,}\.[\w.-]+)/g;

/** A token given to the wrong flag would otherwise come back in the error about that flag. */
export const withoutTokens = (text: string): string => text.replace(TOKEN, '<token>');

const asText = (lines: readonly string[]): string =>
  lines.map((line) => `${printable(line)}\n`).join('');

export function printResult(lines: readonly string[]): void {
  process.stdout.write(asText(lines));
}

export function printNote(lines: readonly string[]): void {
  process.stderr.write(asText(lines.map(withoutTokens)));
}

export function printJson(value: unknown): void {
  // JSON leaves C1 controls and bidirectional marks as they are, and a terminal obeys them.
  const escapeUnits = (text: string): string =>
    text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const text = JSON.stringify(value, null, 2).replace(
    /[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu,
    escapeUnits,
  );
  process.stdout.write(`${text}\n`);
}

export function remedyLines(remedy: string): string[] {
  const { advice, command } = splitRemedy(remedy);
  if (command !== null) return [`  ${advice}`, `    ${command}`];
  return remedy === '' ? [] : [`  ${remedy}`];
}

export const findingLines = (label: string, finding: Finding): string[] => [
  `${label}: ${finding.message} [${finding.code}]`,
  ...remedyLines(finding.remedy),
];

/** `label` is for a finding that is a problem. */
export const allFindingLines = (findings: readonly Finding[], label = 'Warning'): string[] =>
  findings.flatMap((finding) =>
    findingLines(
      { problem: finding.allowsJoins ? 'Problem' : label, note: 'Note', warning: 'Warning' }[
        severityOf(finding)
      ],
      finding,
    ),
  );

export const stepLines = (steps: readonly Step[]): string[] =>
  steps.flatMap(({ text, command }, index) => [
    `  ${index + 1}. ${text}`,
    ...(command === undefined ? [] : [`       ${command}`]),
  ]);

/** Drops numbers, so that a cause is not shown again each time its lag or countdown changes. */
export const gistOf = (lines: readonly string[]): string =>
  lines.join().replace(/[\d.]+(ms|s|m|h)?/g, '');

import { Parser } from 'tap-parser';
import { stringify } from 'yaml';

const indent = (text) => text.trimEnd().replace(/^/gm, '      ');

function describeFailure(path, { diag }) {
  const details = diag && Object.keys(diag).length > 0 ? `\n${indent(stringify(diag))}` : '';
  return `  FAILED: ${path.filter(Boolean).join(' > ')}${details}`;
}

/** Follows one file's stream. A test is one of its top-level results, whatever it holds. */
function followFile(file, maySkip) {
  const seen = { passed: 0, failed: 0, skips: [], failures: [] };
  const follow = (parser, path) => {
    let childFailed = false;
    parser.on('child', (child) => {
      child.on('complete', ({ ok }) => (childFailed = !ok));
      follow(child, () => [...path(), child.name]);
    });
    parser.on('assert', (result) => {
      const here = [...path(), result.name];
      const excuse = result.skip || result.todo;
      if (excuse) seen.skips.push(`${here.join(' > ')}${excuse === true ? '' : `: ${excuse}`}`);
      else if (!result.ok && !childFailed) seen.failures.push(describeFailure(here, result));
      if (parser === file && !excuse) seen[result.ok ? 'passed' : 'failed']++;
      childFailed = false;
    });
  };
  follow(file, () => [file.name]);
  return (result) => {
    if (result.skip) seen.skips.push(`${result.name}: ${result.skip}`);
    if (!result.ok && seen.failed === 0) {
      // It crashed, hung or exited badly outside any test.
      seen.failed++;
      seen.failures.push(describeFailure([result.name], result));
    }
    if (maySkip) return seen;
    const failures = [...seen.failures, ...seen.skips.map((skip) => `  SKIPPED IN CI: ${skip}`)];
    return { ...seen, failed: seen.failed + seen.skips.length, failures, skips: [] };
  };
}

/**
 * Reads the TAP of a whole run. Says a line for each file as it ends, then every skip and failure.
 * A run that tested nothing, or whose runner ended badly, has failed.
 */
export async function tally(tapStream, exitCode, { say, maySkip }) {
  const parser = new Parser();
  const files = [];
  let finishFile;
  parser.on('child', (file) => (finishFile = followFile(file, maySkip)));
  parser.on('assert', (result) => {
    const file = (finishFile ?? followFile(new Parser(), maySkip))(result);
    finishFile = undefined;
    files.push(file);
    const seconds = ((result.time ?? 0) / 1000).toFixed(1);
    say(
      `${file.failed > 0 ? 'FAIL' : 'ok  '} ${result.name} (${file.passed} passed, ${seconds} s)`,
    );
  });
  for await (const text of tapStream.setEncoding('utf8')) parser.write(text);
  parser.end();

  const sum = (key) => files.reduce((total, file) => total + file[key], 0);
  const skips = files.flatMap((file) => file.skips);
  const failures = files.flatMap((file) => file.failures);
  const counts = { passed: sum('passed'), failed: sum('failed'), skipped: skips.length };
  const code = await exitCode;
  if (counts.failed === 0 && (code !== 0 || counts.passed + counts.skipped === 0)) {
    counts.failed++;
    failures.push(`  FAILED: tap exited with ${code} after ${counts.passed} tests`);
  }
  if (skips.length > 0) {
    say('\nSkipped on this machine (.ci/install gets the programs on Debian):');
    for (const skip of skips) say(`  ${skip}`);
  }
  for (const failure of failures) say(`\n${failure}`);
  return counts;
}

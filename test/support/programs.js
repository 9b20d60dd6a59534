import { findProgram } from '../../scripts/lib/programs.js';

/**
 * Finds programs that a developer's machine may lack. Pass `skip` on to tap:
 *
 *     const { haproxy, skip } = needs('haproxy');
 *     t.test('balances', { skip }, async (t) => { ... });
 *
 * In CI a missing program is an error instead, so that nothing is skipped there.
 */
export function needs(...names) {
  const paths = Object.fromEntries(names.map((name) => [name, findProgram(name)]));
  const missing = names.filter((name) => !paths[name]);
  if (missing.length === 0) return { ...paths, skip: false };
  const reason = `needs ${missing.join(' and ')}`;
  if (process.env.CI === 'true') throw new Error(`This test ${reason}. Run .ci/install.`);
  return { ...paths, skip: reason };
}

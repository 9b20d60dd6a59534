// The examples of a page of the manual, moved to a test's folders and addresses.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/lib/paths.js';
import { relocate } from '../deploy/relocate.js';

/** Stands for the user postgres. Only root can give files away. */
export const POSTGRES_UID = process.getuid() || 65534;

/** The code blocks under a heading. 10.0.0.11 and the next addresses become those of `nodes`. */
export function examples(page, heading, { root, nodes }) {
  const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
  const section = text.split(/^##+ /m).find((part) => part.startsWith(heading));
  assert.ok(section, `${page} has no heading "${heading}"`);
  const addressOf = (_, number) => nodes[(number - 1) % nodes.length].address;
  return [...section.matchAll(/^```\w+\n([^]*?)^```/gm)].map(([, code]) =>
    relocate(code.replace(/10\.0\.0\.1(\d)/g, addressOf), { root }).replace(
      '-o postgres',
      `-o ${POSTGRES_UID}`,
    ),
  );
}

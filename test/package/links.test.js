import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => join('docs', name))];

const proseOf = (path) => readFileSync(path, 'utf8').replace(/^```[^]*?^```/gm, '');

/** As GitHub makes them from the headings. */
const anchorsOf = (path) =>
  [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [file, anchor] = link.split('#');
  const path = file ? join(dirname(page), file) : page;
  return existsSync(path) && (!anchor || anchorsOf(path).includes(anchor));
}

t.test('every link within the manual leads to a file and a heading that exist', async (t) => {
  for (const name of PAGES.filter((page) => page.endsWith('.md'))) {
    const page = join(ROOT, name);
    const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
    const broken = links.filter((link) => !leadsSomewhere(page, link));
    t.same(broken, [], name);
  }
});

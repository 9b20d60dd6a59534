// Makes src/page into one document, with a policy that lets only its own script and style run.
import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIST, ROOT } from '../lib/paths.js';

const source = (name) => join(ROOT, 'src/page', name);
const hashOf = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

async function bundle(name) {
  const options = { entryPoints: [source(name)], bundle: true, minify: true, write: false };
  return (await build({ ...options, target: 'es2022' })).outputFiles[0].text;
}

export async function buildPage() {
  const [script, style] = await Promise.all([bundle('main.ts'), bundle('style.css')]);
  const html = readFileSync(source('index.html'), 'utf8')
    .replace('<!-- style -->', () => `<style>${style}</style>`)
    .replace('<!-- script -->', () => `<script>${script}</script>`);
  const contentSecurityPolicy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
  const exports = Object.entries({ html, contentSecurityPolicy }).map(
    ([name, value]) => `export const ${name} = ${JSON.stringify(value)};\n`,
  );
  mkdirSync(DIST, { recursive: true });
  writeFileSync(join(DIST, 'page.js'), exports.join(''));
}
